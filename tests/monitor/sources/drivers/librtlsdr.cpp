// Stands in for librtlsdr, so that the real SoapySDR RTL-SDR module and the real rtl_tcp run with no dongle.
//
// One carrier of amplitude 0.25 is on the air at 100.1 MHz. The dongle is unplugged while the file that
// STAND_IN_UNPLUGGED names exists.

#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <unistd.h>
#include <vector>

static std::atomic<uint32_t> center{100000000}, rate{2048000};
static std::atomic<bool> cancelled{false};
static int gain = 0, ppm = 0;

static bool plugged() { return access(std::getenv("STAND_IN_UNPLUGGED"), F_OK) != 0; }

static double now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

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
    return plugged() ? 0 : -1;
}
int rtlsdr_close(void *) { return 0; }
int rtlsdr_get_tuner_type(void *) { return 5; }
int rtlsdr_get_tuner_gains(void *, int *gains) {
    static const int steps[] = {0, 87, 197, 297, 402, 496};
    if (gains) std::memcpy(gains, steps, sizeof steps);
    return 6;
}
int rtlsdr_set_tuner_gain(void *, int tenths) { return gain = tenths, 0; }
int rtlsdr_get_tuner_gain(void *) { return gain; }
int rtlsdr_set_center_freq(void *, uint32_t hz) { return hz > 1766000000 ? -1 : (center = hz, 0); }
uint32_t rtlsdr_get_center_freq(void *) { return center; }
int rtlsdr_set_sample_rate(void *, uint32_t hz) {
    if (hz <= 225000 || hz > 3200000 || (hz > 300000 && hz <= 900000)) return -22;
    return rate = hz, 0;
}
uint32_t rtlsdr_get_sample_rate(void *) { return rate; }
int rtlsdr_set_freq_correction(void *, int value) { return value == ppm ? -2 : (ppm = value, 0); }
int rtlsdr_get_freq_correction(void *) { return ppm; }
int rtlsdr_reset_buffer(void *) { return cancelled = false, 0; }
int rtlsdr_cancel_async(void *) { return cancelled = true, 0; }
int rtlsdr_set_xtal_freq(void *, uint32_t, uint32_t) { return 0; }
int rtlsdr_set_agc_mode(void *, int) { return 0; }
int rtlsdr_set_bias_tee(void *, int) { return 0; }
int rtlsdr_set_direct_sampling(void *, int) { return 0; }
int rtlsdr_set_offset_tuning(void *, int) { return 0; }
int rtlsdr_set_testmode(void *, int) { return 0; }
int rtlsdr_set_tuner_bandwidth(void *, uint32_t) { return 0; }
int rtlsdr_set_tuner_gain_mode(void *, int) { return 0; }
int rtlsdr_set_tuner_if_gain(void *, int, int) { return 0; }

int rtlsdr_read_async(void *, void (*deliver)(unsigned char *, uint32_t, void *), void *context, uint32_t, uint32_t size) {
    if (size == 0) size = 262144;
    std::vector<unsigned char> buffer(size);
    double phase = 0, due = now();
    while (!cancelled && plugged()) {
        // Filled before the wait, so a transfer that is under way during a retune holds the old frequency.
        const double step = 2 * M_PI * (100.1e6 - center) / rate, amplitude = std::abs(step) < M_PI ? 32 : 0;
        for (uint32_t i = 0; i < size; i += 2, phase = std::fmod(phase + step, 2 * M_PI)) {
            buffer[i] = std::lround(127.5 + amplitude * std::cos(phase) + 4 * (drand48() - 0.5));
            buffer[i + 1] = std::lround(127.5 + amplitude * std::sin(phase) + 4 * (drand48() - 0.5));
        }
        for (due += size / 2.0 / rate; now() < due && !cancelled;) usleep(2000);
        deliver(buffer.data(), size, context);
    }
    return 0;
}
}
