// Stations for a scan to find. Each line of the file `stations` is a frequency in hertz, and the path of a clip of
// cf32 samples at the radio's rate, which repeats. A test may add lines while the radio runs.

#pragma once

#include <cmath>
#include <complex>
#include <fstream>
#include <map>
#include <string>
#include <vector>

class Stations {
    using Sample = std::complex<float>;
    struct Station {
        double hz;
        const std::vector<Sample> &clip;
    };
    std::map<std::string, std::vector<Sample>> clips;
    std::vector<Station> stations;

public:
    bool empty() const { return stations.empty(); }

    void putCarrier(double hz, float amplitude) { stations.push_back({hz, clips[""] = std::vector<Sample>(4096, amplitude)}); }

    void load(const std::string &list) {
        std::ifstream lines(list);
        double hz;
        std::string path;
        for (size_t number = 0; lines >> hz >> path; number++) {
            if (number < stations.size()) continue;
            std::vector<Sample> &clip = clips[path];
            if (clip.empty()) {
                std::ifstream file(path, std::ios::binary | std::ios::ate);
                clip.resize(file.tellg() / sizeof(Sample));
                file.seekg(0).read(reinterpret_cast<char *>(clip.data()), clip.size() * sizeof(Sample));
            }
            stations.push_back({hz, clip});
        }
    }

    // Adds those whose middle is in the span to `count` samples, of which the first has the number `position`.
    void add(Sample *samples, size_t count, long long position, double center, double rate) const {
        const size_t RUN = 256;
        for (const Station &station : stations) {
            const double shift = (station.hz - center) / rate;
            if (std::abs(shift) >= 0.5) continue;
            Sample turns[RUN];
            for (size_t i = 0; i < RUN; i++) turns[i] = std::polar(1.0, 2 * M_PI * shift * i);
            for (size_t done = 0, run; done < count; done += run) {
                const size_t at = (position + done) % station.clip.size();
                run = std::min(std::min(RUN, count - done), station.clip.size() - at);
                const Sample phase(std::polar(1.0, 2 * M_PI * std::fmod(shift * (position + done), 1)));
                const Sample *clip = station.clip.data() + at;
                for (size_t i = 0; i < run; i++) samples[done + i] += clip[i] * turns[i] * phase;
            }
        }
    }
};
