// What the stand-ins for the makers' libraries share.
//
// One carrier of amplitude 0.25 is on the air at 100.1 MHz. In the folder that STAND_IN_FOLDER names, the file `state`
// gets a line for each value that the hardware takes, and the radio is unplugged while the file `unplugged` exists.

#include <atomic>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fstream>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

static std::atomic<double> center{0}, rate{0};
static std::atomic<bool> stopped{true};

static std::string path(const char *name) { return std::string(std::getenv("STAND_IN_FOLDER")) + "/" + name; }
static bool plugged() { return access(path("unplugged").c_str(), F_OK) != 0; }

// Returns the libraries' code for success.
static int hold(const char *name, long long value) {
    std::ofstream(path("state"), std::ios::app) << name << "=" << value << "\n";
    return 0;
}

static double now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

// Hands `deliver` a buffer of `count` samples at a time, at the sample rate, until stopped or unplugged.
template <class Value, class Deliver> static void stream(size_t count, double scale, double zero, Deliver deliver) {
    std::vector<Value> buffer(2 * count);
    std::complex<double> phasor = 0.25;
    unsigned noise = 1;
    const auto quantise = [&](double level) {
        noise = noise * 1664525u + 1013904223u;
        return Value(int(zero + scale * (level + ((noise >> 8) / double(1 << 24) - 0.5) / 32) + 65536.5) - 65536);
    };
    for (double due = now(); !stopped && plugged();) {
        // Filled before the wait, so a transfer that is under way during a retune holds the old frequency.
        const double step = 2 * M_PI * (100.1e6 - center) / rate, heard = std::abs(step) < M_PI;
        const std::complex<double> turn = std::polar(1.0, step);
        for (size_t i = 0; i < count; i++, phasor *= turn) {
            buffer[2 * i] = quantise(heard * phasor.real());
            buffer[2 * i + 1] = quantise(heard * phasor.imag());
        }
        for (due += count / rate; now() < due && !stopped;) usleep(2000);
        deliver(buffer.data());
    }
}
