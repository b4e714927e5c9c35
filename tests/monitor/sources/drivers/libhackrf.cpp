// Stands in for libhackrf, so that the real SoapySDR HackRF module runs with no radio. It cannot transmit.
//
// As in a real HackRF, the last program's gains remain, gains round down to their steps, a new rate resets the filter
// and stopping the stream cuts the bias tee. As with older versions of the library, a stream that has been stopped
// starts again only after the radio has been closed and opened.

#include "stand_in.h"

struct Transfer {
    void *device;
    int8_t *buffer;
    int length, validLength;
    void *context, *transmitContext;
};

struct DeviceList {
    char **serials;
    int *boards, *indices, count;
    void **usbDevices;
    int usbCount;
};

static std::thread worker;
static bool exited = false;

static uint32_t filterWithin(uint32_t hz) {
    uint32_t width = 1750000;
    for (uint32_t khz : {2500, 3500, 5000, 5500, 6000, 7000, 8000, 9000, 10000, 12000, 14000, 15000, 20000, 24000, 28000})
        if (1000 * khz <= hz) width = 1000 * khz;
    return width;
}

extern "C" {

int hackrf_init() { return hold("lna", 40), hold("vga", 62), hold("amp", 1); }
int hackrf_exit() { return 0; }
const char *hackrf_error_name(int) { return "stand-in error"; }
DeviceList *hackrf_device_list() {
    static DeviceList list{};
    list.count = plugged();
    return &list;
}
void hackrf_device_list_free(DeviceList *) {}
int hackrf_open_by_serial(const char *, void **device) { return *device = &worker, exited = false, 0; }
int hackrf_device_list_open(DeviceList *, int, void **device) { return hackrf_open_by_serial("", device); }
int hackrf_board_id_read(void *, uint8_t *id) { return *id = 2, 0; }
const char *hackrf_board_id_name(int) { return "HackRF One"; }
int hackrf_version_string_read(void *, char *text, uint8_t) { return std::strcpy(text, "2022.09.1"), 0; }
int hackrf_board_partid_serialno_read(void *, uint32_t *words) { return std::fill(words, words + 6, 1), 0; }
int hackrf_si5351c_read(void *, uint16_t, uint16_t *value) { return *value = 0x51, 0; }

uint32_t hackrf_compute_baseband_filter_bw(uint32_t hz) { return filterWithin(hz); }
uint32_t hackrf_compute_baseband_filter_bw_round_down_lt(uint32_t hz) { return filterWithin(hz - 1); }
int hackrf_set_baseband_filter_bandwidth(void *, uint32_t hz) { return hold("filter", hz); }
int hackrf_set_sample_rate(void *, double hz) { return hold("rate", rate = hz), hold("filter", filterWithin(0.75 * hz)); }
int hackrf_set_freq(void *, uint64_t hz) { return retune(hz, 0.0008); }
int hackrf_set_lna_gain(void *, uint32_t db) { return db > 40 ? -2 : hold("lna", db & ~7u); }
int hackrf_set_vga_gain(void *, uint32_t db) { return db > 62 ? -2 : hold("vga", db & ~1u); }
int hackrf_set_amp_enable(void *, uint8_t on) { return hold("amp", on); }
int hackrf_set_antenna_enable(void *, uint8_t on) { return hold("bias_tee", on); }

int hackrf_start_rx(void *device, int (*deliver)(Transfer *), void *context) {
    if (exited) return 0;
    stopped = false;
    worker = std::thread([=] {
        stream<int8_t>(131072, 128, 0, [=](int8_t *buffer) {
            Transfer transfer{device, buffer, 262144, 262144, context, nullptr};
            deliver(&transfer);
        });
    });
    return 0;
}
int hackrf_is_streaming(void *) { return exited ? -1004 : !stopped; }
int hackrf_stop_rx(void *) {
    stopped = exited = true;
    if (worker.joinable()) worker.join();
    return hold("bias_tee", 0);
}
int hackrf_close(void *device) { return hackrf_stop_rx(device); }

int hackrf_set_txvga_gain(void *, uint32_t) { std::abort(); }
int hackrf_start_tx(void *, void *, void *) { std::abort(); }
int hackrf_stop_tx(void *) { std::abort(); }
}
