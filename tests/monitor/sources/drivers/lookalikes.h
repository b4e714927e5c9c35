// Test radios that behave as other drivers do in the ways that matter to bandwatch. `like=NAME` picks one.

static RangeList singles(std::initializer_list<double> values) {
    RangeList ranges;
    for (double value : values) ranges.emplace_back(value, value);
    return ranges;
}

// Its stages are gain reductions, it starts on AGC, and it lists CORR but leaves that out of its frequency.
struct SdrPlay : TestRadio {
    explicit SdrPlay(const Kwargs &given) : TestRadio(given) { automatic = true, gains = {{"IFGR", 50}, {"RFGR", 0}}; }
    string getDriverKey() const override { return "SDRplay"; }
    Names listGains(int, size_t) const override { return {"IFGR", "RFGR"}; }
    Range getGainRange(int, size_t, const string &name) const override { return name == "IFGR" ? Range(20, 59) : Range(0, 9); }
    void setGain(int direction, size_t channel, const string &name, double value) override {
        if (automatic && name == "IFGR") log(SOAPY_SDR_WARNING, "Not updating IFGR gain because AGC is enabled");
        else TestRadio::setGain(direction, channel, name, value);
    }
    Names listFrequencies(int, size_t) const override { return {"RF", "CORR"}; }
    double getFrequency(int, size_t, const string &name) const override { return name == "RF" ? center : ppm; }
    RangeList getBandwidthRange(int, size_t) const override { return singles({2e5, 3e5, 6e5, 1.536e6, 5e6, 6e6, 7e6, 8e6}); }
};

// It lists only the rates of its present clock, starts at 0 dB and never reports its AGC as on.
struct B200 : TestRadio {
    using TestRadio::TestRadio;
    string getDriverKey() const override { return "b200"; }
    Names listGains(int, size_t) const override { return {"PGA"}; }
    Range getGainRange(int, size_t, const string &) const override { return Range(0, 76); }
    bool getGainMode(int, size_t) const override { return false; }
    RangeList getSampleRateRange(int, size_t) const override { return singles({2.5e5, 1e6, 2e6, 4e6, 8e6, 16e6}); }
    RangeList getBandwidthRange(int, size_t) const override { return {Range(2e5, 56e6)}; }
};

// It lists a bias tee that a bladeRF 1 lacks, and its filter stays wide whatever the rate.
struct BladeRf : TestRadio {
    explicit BladeRf(const Kwargs &given) : TestRadio(given) { bandwidth = 18e6; }
    string getDriverKey() const override { return "bladeRF"; }
    bool hasGainMode(int, size_t) const override { return note("probe AGC"), true; }
    RangeList getBandwidthRange(int, size_t) const override { return {Range(2e5, 56e6)}; }
    ArgInfoList getSettingInfo() const override {
        ArgInfoList settings(1);
        settings[0].key = "biastee_rx";
        return settings;
    }
    void writeSetting(const string &, const string &) override { throw std::runtime_error("Operation not supported"); }
};

// Its filter stays wide whatever the rate, and its lists stop at 10 MHz.
struct Pluto : TestRadio {
    explicit Pluto(const Kwargs &given) : TestRadio(given) { bandwidth = 18e6; }
    string getDriverKey() const override { return "PlutoSDR"; }
    RangeList getSampleRateRange(int, size_t) const override { return singles({65105, 1e6, 2e6, 10e6}); }
    RangeList getBandwidthRange(int, size_t) const override { return singles({2e5, 1e6, 2e6, 10e6}); }
};

// Its bandwidth reads -1 until set, and setting it can fail.
struct Lime : TestRadio {
    explicit Lime(const Kwargs &given) : TestRadio(given) { bandwidth = -1; }
    RangeList getBandwidthRange(int, size_t) const override { return {Range(1.4e6, 130e6)}; }
    void setBandwidth(int direction, size_t channel, double hz) override {
        if (fault() == "filter") throw std::runtime_error("setBandwidth() failed");
        TestRadio::setBandwidth(direction, channel, hz);
    }
};

// It stores any rate and frequency, starts on AGC, and has an attenuator and a preamplifier.
struct AirspyHf : TestRadio {
    explicit AirspyHf(const Kwargs &given) : TestRadio(given) { automatic = true; }
    string getDriverKey() const override { return "AirspyHF"; }
    Names listGains(int, size_t) const override { return {"LNA", "RF"}; }
    Range getGainRange(int, size_t, const string &name) const override { return name == "LNA" ? Range(0, 6) : Range(-48, 0); }
    RangeList getSampleRateRange(int, size_t) const override { return singles({768e3, 384e3, 192e3}); }
    RangeList getFrequencyRange(int, size_t) const override { return {Range(9e3, 31e6), Range(60e6, 260e6)}; }
};

static Device *makeRadio(const Kwargs &args) {
    const string like = args.count("like") ? args.at("like") : "";
    if (like == "sdrplay") return new SdrPlay(args);
    if (like == "b200") return new B200(args);
    if (like == "bladerf") return new BladeRf(args);
    if (like == "pluto") return new Pluto(args);
    if (like == "lime") return new Lime(args);
    if (like == "airspyhf") return new AirspyHf(args);
    return new TestRadio(args);
}
