// What the stand-ins for the makers' libraries share.
//
// One carrier of amplitude 0.25 is on the air at 100.1 MHz, unless there are `stations` (see stations.h) in the folder
// that STAND_IN_FOLDER names. The file `state` there gets a line for each value that the hardware takes, and the radio
// is unplugged while the file `unplugged` exists.

#include "stations.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fstream>
#include <mutex>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

static std::atomic<double> center{0}, rate{0};
static std::atomic<bool> stopped{true};
static std::mutex tuner_lock;
static double left = 0, settled = 0;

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

// The tuner moves `seconds` from now. Returns the libraries' code for success.
static int retune(double hz, double seconds) {
    std::lock_guard<std::mutex> held(tuner_lock);
    left = center, center = hz, settled = now() + seconds;
    return hold("center", hz);
}

// Hands `deliver` a buffer of `count` samples at a time, at the sample rate, until stopped or unplugged.
template <class Value, class Deliver> static void stream(size_t count, float scale, float zero, Deliver deliver) {
    std::vector<Value> buffer(2 * count);
    std::vector<std::complex<float>> samples(count), hiss(count + 1000003);
    unsigned noise = 1;
    const auto draw = [&] { return (((noise = noise * 1664525u + 1013904223u) >> 8) / float(1 << 24) - 0.5f) / 32; };
    for (auto &each : hiss) each = {draw(), draw()};
    Stations stations;
    stations.load(path("stations"));
    if (stations.empty()) stations.putCarrier(100.1e6, 0.25f);
    long long position = 0;
    for (double due = now(); !stopped && plugged(); position += count) {
        // Filled before the wait, so a transfer that is under way during a retune holds the old frequency.
        tuner_lock.lock();
        const double before = left, after = center;
        const size_t stale = std::min(std::max((settled - due) * rate, 0.0), double(count));
        tuner_lock.unlock();
        std::copy_n(hiss.begin() + position % 1000003, count, samples.begin());
        stations.add(samples.data(), stale, position, before, rate);
        stations.add(samples.data() + stale, count - stale, position + stale, after, rate);
        const float *levels = reinterpret_cast<const float *>(samples.data());
        for (size_t i = 0; i < 2 * count; i++) buffer[i] = Value(int(zero + scale * levels[i] + 65536.5f) - 65536);
        for (due += count / rate; now() < due && !stopped;) usleep(std::min(2000.0, std::max(due - now(), 0.0) * 1e6));
        deliver(buffer.data());
    }
}
