// Stands in for libairspy, so that the real SoapySDR Airspy module runs with no radio.
//
// As in a real Airspy R2, the last program's gains and AGC remain, any frequency is taken without an error, and a rate
// that is not listed is refused and leaves the old one.

#include "stand_in.h"

struct Transfer {
    void *device, *context, *samples;
    int count;
    uint64_t dropped;
    int type;
};

static const uint32_t RATES[] = {10000000, 2500000};
static std::thread worker;

extern "C" {

void airspy_lib_version(uint32_t *version) { version[0] = 1, version[1] = 0, version[2] = 10; }
int airspy_list_devices(uint64_t *serials, int) { return serials[0] = 1, plugged(); }
int airspy_open(void **device) {
    *device = &worker;
    hold("rate", rate = RATES[0]), hold("lna", 14), hold("mix", 15), hold("vga", 15);
    return hold("lna_agc", 1), hold("mix_agc", 1), hold("bias_tee", 1);
}
int airspy_open_sn(void **device, uint64_t) { return airspy_open(device); }
int airspy_get_samplerates(void *, uint32_t *buffer, uint32_t length) {
    if (length == 0) return *buffer = 2, 0;
    return std::memcpy(buffer, RATES, sizeof RATES), 0;
}
int airspy_set_samplerate(void *, uint32_t hz) { return hz == RATES[0] || hz == RATES[1] ? hold("rate", rate = hz) : -1000; }
int airspy_set_freq(void *, uint32_t hz) { return hold("center", center = hz >= 24000000 && hz <= 1800000000 ? hz : 0); }
int airspy_set_lna_gain(void *, uint8_t step) { return hold("lna", std::min<int>(step, 14)); }
int airspy_set_mixer_gain(void *, uint8_t step) { return hold("mix", step); }
int airspy_set_vga_gain(void *, uint8_t step) { return hold("vga", step); }
int airspy_set_lna_agc(void *, uint8_t on) { return hold("lna_agc", on); }
int airspy_set_mixer_agc(void *, uint8_t on) { return hold("mix_agc", on); }
int airspy_set_rf_bias(void *, uint8_t on) { return hold("bias_tee", on); }
int airspy_set_packing(void *, uint8_t on) { return stopped ? hold("packing", on) : -6; }
int airspy_set_sample_type(void *, int) { return 0; }

int airspy_start_rx(void *device, int (*deliver)(Transfer *), void *context) {
    stopped = false;
    worker = std::thread([=] {
        stream<int16_t>(65536, 32767, 0, [=](int16_t *buffer) {
            Transfer transfer{device, context, buffer, 65536, 0, 2};
            deliver(&transfer);
        });
    });
    return 0;
}
int airspy_is_streaming(void *) { return !stopped; }
int airspy_stop_rx(void *) {
    stopped = true;
    if (worker.joinable()) worker.join();
    return 0;
}
int airspy_close(void *device) { return airspy_stop_rx(device); }
}
