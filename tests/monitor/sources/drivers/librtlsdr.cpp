// Stands in for librtlsdr, so that the real SoapySDR RTL-SDR module and the real rtl_tcp run with no dongle.
//
// As in a real dongle, the tuner starts at 0 Hz on AGC, and reports success for a frequency that it cannot lock to.
// STAND_IN_TUNER is the library's number for the tuner: 5, an R820T, unless it is set.

#include "stand_in.h"

static int gain = 0, ppm = 0;
static uint32_t askedCenter = 0;
static bool direct = false;

static int tuner() { return std::getenv("STAND_IN_TUNER") ? std::atoi(std::getenv("STAND_IN_TUNER")) : 5; }

extern "C" {

uint32_t rtlsdr_get_device_count() { return plugged(); }
const char *rtlsdr_get_device_name(uint32_t) { return "Generic RTL2832U OEM"; }
int rtlsdr_get_device_usb_strings(uint32_t, char *maker, char *product, char *serial) {
    std::strcpy(maker, "Realtek");
    std::strcpy(product, "RTL2838UHIDIR");
    std::strcpy(serial, "00000001");
    return 0;
}
int rtlsdr_get_index_by_serial(const char *) { return plugged() ? 0 : -2; }
int rtlsdr_open(void **device, uint32_t) {
    *device = &gain;
    hold("center", 0), hold("agc", 1), hold("bias_tee", 1);
    return plugged() ? 0 : -1;
}
int rtlsdr_close(void *) { return 0; }
int rtlsdr_get_tuner_type(void *) { return tuner(); }
int rtlsdr_get_tuner_gains(void *, int *gains) {
    const bool e4000 = tuner() == 1;
    const int count = e4000 ? 14 : 29, lowest = e4000 ? -10 : 0, highest = e4000 ? 420 : 496;
    for (int i = 0; gains && i < count; i++) gains[i] = lowest + (highest - lowest) * i / (count - 1);
    return count;
}
int rtlsdr_set_tuner_gain_mode(void *, int manual) { return hold("agc", !manual), hold("gain", gain = 0); }
int rtlsdr_set_tuner_gain(void *, int tenths) { return hold("agc", 0), hold("gain", gain = tenths); }
int rtlsdr_get_tuner_gain(void *) { return gain; }
int rtlsdr_set_center_freq(void *, uint32_t hz) {
    askedCenter = hz;
    const bool locks = direct || (hz >= (tuner() == 6 ? 500000 : 24000000) && hz <= 1766000000);
    // The time that rtl_power allows.
    return retune(locks ? hz : 0, 0.005 + (rate ? 2048 / rate : 0));
}
uint32_t rtlsdr_get_center_freq(void *) { return askedCenter; }
int rtlsdr_set_sample_rate(void *, uint32_t hz) {
    if (hz <= 225000 || hz > 3200000 || (hz > 300000 && hz <= 900000)) return -22;
    return hold("rate", rate = hz);
}
uint32_t rtlsdr_get_sample_rate(void *) { return rate; }
int rtlsdr_set_freq_correction(void *, int value) { return value == ppm ? -2 : hold("ppm", ppm = value); }
int rtlsdr_get_freq_correction(void *) { return ppm; }
int rtlsdr_set_direct_sampling(void *, int input) {
    // Leaving it starts the tuner afresh.
    if (!(direct = input)) hold("agc", 1);
    return hold("direct", input);
}
int rtlsdr_set_tuner_bandwidth(void *, uint32_t hz) { return hold("filter", hz); }
int rtlsdr_set_bias_tee(void *, int on) { return hold("bias_tee", on); }
int rtlsdr_set_xtal_freq(void *, uint32_t, uint32_t) { return 0; }
int rtlsdr_set_agc_mode(void *, int) { return 0; }
int rtlsdr_set_offset_tuning(void *, int) { return 0; }
int rtlsdr_set_testmode(void *, int) { return 0; }
int rtlsdr_set_tuner_if_gain(void *, int, int) { return 0; }

int rtlsdr_reset_buffer(void *) { return stopped = false, 0; }
int rtlsdr_cancel_async(void *) { return stopped = true, 0; }
int rtlsdr_read_async(void *, void (*deliver)(uint8_t *, uint32_t, void *), void *context, uint32_t, uint32_t size) {
    if (size == 0) size = 262144;
    stream<uint8_t>(size / 2, 128, 127.5, [&](uint8_t *buffer) { deliver(buffer, size, context); });
    return 0;
}
}
