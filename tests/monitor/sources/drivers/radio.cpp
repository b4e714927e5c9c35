// A SoapySDR driver for tests. It plays folder/air.cf32 as if that were on the air at 100 MHz.
//
// The test writes a word to folder/fault to make it misbehave, and reads the calls it got in folder/calls.
// With folder/stations (see stations.h), it plays those too. The argument `stale` sets how many samples of the old
// frequency follow each retune, at their own pace.
// Each gain and filter that it takes adds a line to folder/state.

#include "stations.h"

#include <SoapySDR/Device.hpp>
#include <SoapySDR/Logger.hpp>
#include <SoapySDR/Registry.hpp>

#include <algorithm>
#include <cmath>
#include <complex>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <sys/resource.h>
#include <unistd.h>

using namespace SoapySDR;
using std::string;
using Names = std::vector<string>;

static const double AIR_HZ = 100e6;
static const size_t MTU = 4096;

static double now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

class TestRadio : public Device {
protected:
    Kwargs args;
    std::vector<std::complex<float>> air;
    Stations stations;
    std::map<string, double> gains{{"LNA", 0}, {"VGA", 0}};
    string antenna = "RX1";
    bool automatic = false;
    double rate = 1e6, center = AIR_HZ, staleCenter = AIR_HZ, bandwidth = 0, ppm = 0, due = 0;
    long long position = 0, stale = 0, reads = 0;
    unsigned noise = 1;

    string arg(const string &key, const string &otherwise) const { return args.count(key) ? args.at(key) : otherwise; }
    string path(const string &name) const { return args.at("folder") + "/" + name; }
    void note(const string &call) const { std::ofstream(path("calls"), std::ios::app) << call << "\n"; }
    void hold(const string &name, long long value) const { std::ofstream(path("state"), std::ios::app) << name << "=" << value << "\n"; }
    void clearFault() const { std::remove(path("fault").c_str()); }
    double fullScale() const { return std::stod(arg("scale", "2048")); }

    string fault() const {
        string word;
        std::ifstream(path("fault")) >> word;
        return word;
    }

    float hiss() {
        noise = noise * 1664525u + 1013904223u;
        return (noise >> 8) * (0.02f / (1 << 24)) - 0.01f;
    }

    void fill(void *buffer, size_t count) {
        const string format = arg("format", "CS16");
        const float scale = fullScale();
        std::vector<std::complex<float>> heard(count);
        const size_t old = std::min<long long>(std::max(stale, 0LL), count);
        stations.add(heard.data(), old, position, staleCenter, rate);
        stations.add(heard.data() + old, count - old, position + old, center, rate);
        for (size_t i = 0; i < count; i++, position++) {
            const double shift = (AIR_HZ - (stale-- > 0 ? staleCenter : center)) / rate;
            std::complex<float> value = heard[i] + std::complex<float>(hiss(), hiss());
            if (std::abs(shift) < 0.5)
                value += air[position % air.size()] * std::polar(1.0f, float(2 * M_PI * std::fmod(shift * position, 1)));
            for (int part = 0; part < 2; part++) {
                const float level = part ? value.imag() : value.real();
                if (format == "CS8") static_cast<signed char *>(buffer)[2 * i + part] = std::lround(level * scale);
                else if (format == "CS16") static_cast<short *>(buffer)[2 * i + part] = std::lround(level * scale);
                else static_cast<float *>(buffer)[2 * i + part] = level;
            }
        }
    }

public:
    explicit TestRadio(const Kwargs &given) : args(given) {
        if (fault() == "unplugged") throw std::runtime_error("no device on the bus");
        std::ifstream file(path("air.cf32"), std::ios::binary);
        for (std::complex<float> value; file.read(reinterpret_cast<char *>(&value), sizeof value);) air.push_back(value);
        std::puts("a driver that prints to standard output");
        std::fflush(stdout);
        note("make");
    }
    ~TestRadio() override { note("unmake"); }

    size_t getNumChannels(int) const override { return 2; }
    Names getStreamFormats(int, size_t) const override { return {"CS8", "CS12", "CS16", "CF32"}; }
    string getNativeStreamFormat(int, size_t, double &scale) const override {
        scale = fullScale();
        return arg("format", "CS16");
    }
    Stream *setupStream(int direction, const string &format, const std::vector<size_t> &channels, const Kwargs &) override {
        note(string(direction == SOAPY_SDR_RX ? "receive " : "transmit ") + format + " " + std::to_string(channels.at(0)));
        return reinterpret_cast<Stream *>(this);
    }
    void closeStream(Stream *) override { note("close"); }
    size_t getStreamMTU(Stream *) const override { return MTU; }
    int activateStream(Stream *, int, long long, size_t) override {
        due = now();
        stale = 0;
        note("activate");
        return 0;
    }
    int deactivateStream(Stream *, int, long long) override {
        note("deactivate");
        return 0;
    }

    int readStream(Stream *, void *const *buffers, size_t count, int &flags, long long &timeNs, long timeoutUs) override {
        if (flags != 0) throw std::runtime_error("flags were not cleared");
        const string word = fault();
        reads++;
        if (word == "crash") {
            clearFault();
            const rlimit none{0, 0};
            setrlimit(RLIMIT_CORE, &none);
            std::raise(SIGSEGV);
        }
        if (word == "hang") {
            clearFault();
            while (true) pause();
        }
        if (word == "overflow") {
            clearFault();
            position += 50000;
            due += 50000 / rate;
            return SOAPY_SDR_OVERFLOW;
        }
        if (word == "datagram") {
            // As SoapyRemote does when a datagram is missing.
            clearFault();
            position += 357;
            log(SOAPY_SDR_SSI, "S");
        }
        if (word == "errors") return SOAPY_SDR_STREAM_ERROR;
        if (word == "zero" && reads % 2) return 0;
        if (word == "timeout" && reads % 2) return SOAPY_SDR_TIMEOUT;
        count = std::min(count, word == "short" ? size_t(1 + reads * 7919 % 1500) : MTU);
        const double duration = count / rate * (word == "slow" ? 2 : 1);
        const double wait = due + duration - now();
        if (word == "unplugged" || wait > timeoutUs * 1e-6) {
            usleep(timeoutUs);
            return SOAPY_SDR_TIMEOUT;
        }
        if (wait > 0) usleep(wait * 1e6);
        due += duration;
        if (args.count("clock")) {
            flags |= SOAPY_SDR_HAS_TIME;
            timeNs = std::llround(position / rate * 1e9 * std::stod(args.at("clock")));
        }
        fill(buffers[0], count);
        return count;
    }

    void setFrequency(int, size_t, double hz, const Kwargs &) override {
        if (hz > 2e9) throw std::runtime_error("PLL not locked");
        stations.load(path("stations"));
        if (position > 0) {
            // Unless told otherwise, half a second of old samples is ready at once, and one more buffer is on its way.
            if (!args.count("stale")) due -= 0.5;
            stale = (now() - due) * rate + std::stoll(arg("stale", std::to_string(MTU)));
            staleCenter = center;
        }
        center = hz;
    }
    double getFrequency(int, size_t) const override { return center; }
    RangeList getFrequencyRange(int, size_t) const override { return {Range(24e6, 2e9)}; }

    void setSampleRate(int, size_t, double hz) override {
        if (hz == 1.1e6) throw std::runtime_error("no such divider");
        else if (hz == 1.2e6) log(SOAPY_SDR_WARNING, "invalid sample rate");
        else if (hz == 2.4e6) rate = 2.5e6;
        else if (hz != 1.3e6) rate = hz;
    }
    double getSampleRate(int, size_t) const override { return rate; }
    RangeList getSampleRateRange(int, size_t) const override { return {Range(2e5, 3e5), Range(9e5, 20e6)}; }

    Names listGains(int, size_t) const override { return {"LNA", "VGA"}; }
    Range getGainRange(int, size_t, const string &) const override { return Range(0, 30); }
    void setGain(int, size_t, const string &name, double db) override { hold(name, gains[name] = db); }
    double getGain(int, size_t, const string &name) const override { return gains.at(name); }
    bool hasGainMode(int, size_t) const override { return true; }
    void setGainMode(int, size_t, bool on) override { hold("agc", automatic = on); }
    bool getGainMode(int, size_t) const override { return automatic; }
    Names listAntennas(int, size_t) const override { return {"RX1", "RX2"}; }
    void setAntenna(int, size_t, const string &name) override { antenna = name; }
    string getAntenna(int, size_t) const override { return antenna; }
    void setBandwidth(int, size_t, double hz) override { hold("filter", bandwidth = hz); }
    double getBandwidth(int, size_t) const override { return bandwidth; }
    bool hasFrequencyCorrection(int, size_t) const override { return true; }
    void setFrequencyCorrection(int, size_t, double value) override { ppm = value; }
    double getFrequencyCorrection(int, size_t) const override { return ppm; }

    ArgInfoList getSettingInfo() const override {
        ArgInfoList settings(2);
        settings[0].key = "biastee";
        settings[1].key = "direct_samp";
        return settings;
    }
    void writeSetting(const string &key, const string &value) override { note(key + "=" + value); }
};

#include "lookalikes.h"

static KwargsList findRadio(const Kwargs &) { return {{{"serial", "7"}, {"label", "Test radio"}}}; }
static Registry radio("testradio", findRadio, makeRadio, SOAPY_SDR_ABI_VERSION);

// Has the name of a driver that would search the network, and only says that it was asked.
static KwargsList findFarRadio(const Kwargs &) { return {{{"label", "Far radio"}}}; }
static Registry farRadio("netsdr", findFarRadio, makeRadio, SOAPY_SDR_ABI_VERSION);
