#include "readers/perfetto/counters.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "readers/perfetto/problems.h"

enum {
    BYTES_PER_KB = 1024
};

struct rail {
    struct stream *energy, *power;
    bool has_reading;
    struct counter_value last;
};

struct reading {
    bool is_present;
    const char *name;
    double value;
    const char *unit;
    enum counter_role role;
};

struct stream *counters_cpu_frequency(struct tracks *tracks, uint32_t cpu) {
    return tracks_find_counter(tracks, (struct track_key){.cpu_plus_one = cpu + 1}, "cpufreq",
                               "kHz", COUNTER_CPU_FREQUENCY);
}

struct stream *counters_cpu_idle(struct tracks *tracks, uint32_t cpu) {
    return tracks_find_counter(tracks, (struct track_key){.cpu_plus_one = cpu + 1}, "cpuidle", "",
                               COUNTER_CPU_IDLE);
}

struct stream *counters_gpu_frequency(struct tracks *tracks, uint32_t gpu) {
    return tracks_find_counter(tracks, (struct track_key){.id = gpu}, "gpufreq", "kHz",
                               COUNTER_PLAIN);
}

struct stream *counters_gpu_memory(struct tracks *tracks, const Trace__GpuMemory *memory) {
    process_id process = memory->pid ? tasks_process(&tracks->profile->tasks, memory->pid) : 0;
    return tracks_find_counter(tracks, (struct track_key){.process = process, .id = memory->gpu_id},
                               "GPU Memory", "bytes", COUNTER_PLAIN);
}

static void add_reading(struct tracks *tracks, process_id process, int64_t time_ns,
                        const struct reading *reading) {
    if (reading->is_present)
        tracks_add_value(tracks,
                         tracks_find_counter(tracks, (struct track_key){.process = process},
                                             reading->name, reading->unit, reading->role),
                         time_ns, reading->value);
}

#define MEMORY(field, name, role)                                                                  \
    { process->has_##field, name, (double)process->field *BYTES_PER_KB, "bytes", role }

void counters_read_processes(struct counters *counters, int64_t time_ns,
                             const Trace__ProcessStats *stats) {
    for (size_t i = 0; i < stats->n_processes; i++) {
        const Trace__ProcessStats__Process *process = stats->processes[i];
        const struct reading readings[] = {
            MEMORY(vm_rss_kb, "mem.rss", COUNTER_RSS),
            MEMORY(rss_anon_kb, "mem.rss.anon", COUNTER_PLAIN),
            MEMORY(rss_file_kb, "mem.rss.file", COUNTER_PLAIN),
            MEMORY(rss_shmem_kb, "mem.rss.shmem", COUNTER_PLAIN),
            MEMORY(vm_hwm_kb, "mem.rss.watermark", COUNTER_PLAIN),
            MEMORY(vm_swap_kb, "mem.swap", COUNTER_PLAIN),
            MEMORY(vm_size_kb, "mem.virt", COUNTER_PLAIN),
            MEMORY(vm_locked_kb, "mem.locked", COUNTER_PLAIN),
            MEMORY(dmabuf_rss_kb, "mem.dmabuf_rss", COUNTER_PLAIN),
            MEMORY(smr_rss_kb, "mem.smaps.rss", COUNTER_PLAIN),
            MEMORY(smr_pss_kb, "mem.smaps.pss", COUNTER_PLAIN),
            MEMORY(smr_pss_anon_kb, "mem.smaps.pss.anon", COUNTER_PLAIN),
            MEMORY(smr_pss_file_kb, "mem.smaps.pss.file", COUNTER_PLAIN),
            MEMORY(smr_pss_shmem_kb, "mem.smaps.pss.shmem", COUNTER_PLAIN),
            MEMORY(smr_swap_pss_kb, "mem.smaps.swap.pss", COUNTER_PLAIN),
            MEMORY(chrome_private_footprint_kb, "chrome.private_footprint", COUNTER_PLAIN),
            MEMORY(chrome_peak_resident_set_kb, "chrome.peak_resident_set", COUNTER_PLAIN),
            {process->has_runtime_user_ns, "runtime.user_ns", (double)process->runtime_user_ns,
             "ns"},
            {process->has_runtime_kernel_ns, "runtime.kernel_ns",
             (double)process->runtime_kernel_ns, "ns"},
            {process->has_oom_score_adj, "oom_score_adj", (double)process->oom_score_adj, ""},
        };
        process_id owner = tasks_process(&counters->tracks->profile->tasks, process->pid);
        for (size_t k = 0; k < COUNT_OF(readings); k++)
            add_reading(counters->tracks, owner, time_ns, &readings[k]);
    }
}

void counters_read_system(struct counters *counters, int64_t time_ns,
                          const Trace__SystemStats *stats) {
    static const char *const memory_names[] = {NULL,
                                               "MemTotal",
                                               "MemFree",
                                               "MemAvailable",
                                               "Buffers",
                                               "Cached",
                                               "SwapCached",
                                               "Active",
                                               "Inactive",
                                               "Active(anon)",
                                               "Inactive(anon)",
                                               "Active(file)",
                                               "Inactive(file)",
                                               "Unevictable",
                                               "Mlocked",
                                               "SwapTotal",
                                               "SwapFree",
                                               "Dirty",
                                               "Writeback",
                                               "AnonPages",
                                               "Mapped",
                                               "Shmem",
                                               "Slab",
                                               "SReclaimable",
                                               "SUnreclaim"};
    struct tracks *tracks = counters->tracks;
    bool has_others = stats->base.n_unknown_fields;
    for (size_t i = 0; i < stats->n_meminfo; i++) {
        const Trace__SystemStats__Memory *memory = stats->meminfo[i];
        const char *name = memory->key < COUNT_OF(memory_names) ? memory_names[memory->key] : NULL;
        add_reading(tracks, 0, time_ns,
                    &(struct reading){name != NULL, name, (double)memory->value_kb * BYTES_PER_KB,
                                      "bytes"});
        has_others |= !name;
    }
    for (uint32_t cpu = 0; cpu < MIN(stats->n_cpufreq_khz, UINT16_MAX); cpu++)
        tracks_add_value(tracks, counters_cpu_frequency(tracks, cpu), time_ns,
                         stats->cpufreq_khz[cpu]);
    for (uint32_t gpu = 0; gpu < MIN(stats->n_gpufreq_mhz, UINT16_MAX); gpu++)
        tracks_add_value(tracks, counters_gpu_frequency(tracks, gpu), time_ns,
                         (double)stats->gpufreq_mhz[gpu] * 1e3);
    problems_add_not_decoded(tracks->profile, "system statistics beyond memory and frequencies",
                             has_others);
}

void counters_read_battery(struct counters *counters, int64_t time_ns,
                           const Trace__Battery *battery) {
    /* Some batteries give their energy rather than their charge. */
    bool has_energy = battery->has_energy_counter_uwh && battery->voltage_uv > 0;
    double charge =
        battery->has_charge_counter_uah || !has_energy
            ? (double)battery->charge_counter_uah
            : trunc((double)battery->energy_counter_uwh * 1e6 / (double)battery->voltage_uv);
    const struct reading readings[] = {
        {battery->has_charge_counter_uah || has_energy, "charge_uah", charge, "uAh",
         COUNTER_BATTERY_CHARGE},
        {battery->has_capacity_percent, "capacity_pct", battery->capacity_percent, "%"},
        {battery->has_current_ua, "current_ua", (double)battery->current_ua, "uA"},
        {battery->has_current_avg_ua, "current.avg_ua", (double)battery->current_avg_ua, "uA"},
        {battery->has_voltage_uv, "voltage_uv", (double)battery->voltage_uv, "uV"},
        {battery->has_current_ua && battery->has_voltage_uv, "power_mw",
         trunc(fabs((double)battery->current_ua * (double)battery->voltage_uv / 1e9)), "mW"},
    };
    const char *owner = battery->name ? battery->name : "";
    for (size_t i = 0; i < COUNT_OF(readings); i++) {
        struct reading reading = readings[i];
        char *name = memory_format("batt.%s%s%s", owner, *owner ? "." : "", reading.name);
        reading.name = name;
        add_reading(counters->tracks, 0, time_ns, &reading);
        free(name);
    }
}

/* The rails of Pixel phones, by the end of their names. */
static char *rail_name(const char *raw) {
    static const char *const known[][2] = {
        {"M_VDD_CPUCL0", "cpu.little"},   {"M_VDD_CPUCL0_M", "cpu.little.mem"},
        {"M_VDD_CPUCL1", "cpu.mid"},      {"M_VDD_CPUCL1_M", "cpu.mid.mem"},
        {"M_VDD_CPUCL2", "cpu.big"},      {"S_VDD_G3D", "gpu"},
        {"S_VDD_G3D_L2", "gpu.l2"},       {"M_VDD_TPU", "tpu"},
        {"M_VDD_INT", "system.fabric"},   {"M_VDD_MIF", "memory.interface"},
        {"S_VDDQ_MEM", "ddr.a"},          {"S_VDD2L", "ddr.b"},
        {"S_VDD2L_MEM", "ddr.b"},         {"S_VDD2H_MEM", "ddr.c"},
        {"S_PLL_MIPI_UFS", "ufs"},        {"VSYS_PWR_DISP", "display"},
        {"VSYS_PWR_DISPLAY", "display"},  {"VSYS_PWR_CAMERA", "camera"},
        {"S_VDD_CAM", "multimedia"},      {"S_UDFPS", "udfps"},
        {"VSYS_PWR_MODEM", "modem"},      {"VSYS_PWR_RFFE", "radio.frontend"},
        {"VSYS_PWR_MMWAVE", "mmwave"},    {"VSYS_PWR_WLAN_BT", "wifi.bt"},
        {"S_GNSS_CORE", "gps"},           {"S_VDD_AOC", "aoc.logic"},
        {"S_VDD_AOC_RET", "aoc.memory"},  {"M_LLDO1", "ldo.main.a"},
        {"M_DISP", "ldo.main.a.display"}, {"M_LLDO2", "ldo.main.b"},
        {"S_LLDO1", "ldo.sub"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_ends_with(raw, known[i][0]))
            return memory_format("power.rails.%s", known[i][1]);
    return memory_format("power.%s_uws", raw);
}

static uint64_t rail_key(uint64_t session, uint32_t index) {
    return map_hash(session) + index;
}

static struct rail *describe_rail(struct counters *counters, uint64_t session, uint32_t index,
                                  const char *raw_name) {
    struct tracks *tracks = counters->tracks;
    char *name = rail_name(raw_name);
    char *power_name = memory_format("%s (power)", name);
    struct track_key key = {.id = index};
    vector_push(
        &counters->rails,
        (struct rail){tracks_find_counter(tracks, key, name, "uWs", COUNTER_RAIL_ENERGY),
                      tracks_find_counter(tracks, key, power_name, "mW", COUNTER_RAIL_POWER)});
    map_put(&counters->rail_indexes, rail_key(session, index), (uint32_t)counters->rails.count);
    free(power_name);
    free(name);
    return &vector_last(&counters->rails);
}

static struct rail *find_rail(struct counters *counters, uint64_t session, uint32_t index) {
    uint32_t known = map_get(&counters->rail_indexes, rail_key(session, index));
    if (known)
        return &counters->rails.items[known - 1];
    problems_add(counters->tracks->profile, PROBLEM_UNDESCRIBED_COUNTER, 1);
    char *name = memory_format("rail%u", index);
    struct rail *rail = describe_rail(counters, session, index, name);
    free(name);
    return rail;
}

/* The mean power between two readings holds from the first of them. */
static void add_energy(struct tracks *tracks, struct rail *rail, struct counter_value now) {
    tracks_add_value(tracks, rail->energy, now.time_ns, now.value);
    if (rail->has_reading && now.time_ns <= rail->last.time_ns)
        return;
    double elapsed_ms = (double)(now.time_ns - rail->last.time_ns) / NS_PER_MS;
    if (rail->has_reading && now.value >= rail->last.value)
        tracks_add_value(tracks, rail->power, rail->last.time_ns,
                         (now.value - rail->last.value) / elapsed_ms);
    rail->has_reading = true;
    rail->last = now;
}

void counters_read_rails(struct counters *counters, int64_t time_ns,
                         const Trace__PowerRails *rails) {
    for (size_t i = 0; i < rails->n_rail_descriptor; i++) {
        const Trace__PowerRails__Rail *rail = rails->rail_descriptor[i];
        describe_rail(counters, rails->session_uuid, rail->index,
                      rail->rail_name ? rail->rail_name : "");
    }
    for (size_t i = 0; i < rails->n_energy_data; i++) {
        const Trace__PowerRails__Reading *reading = rails->energy_data[i];
        struct counter_value now = {time_ns, (double)reading->energy};
        if (reading->has_timestamp_ms)
            now.time_ns = clocks_convert(counters->clocks, 0, TRACE__CLOCK_ID__BOOTTIME,
                                         reading->timestamp_ms * NS_PER_MS);
        add_energy(counters->tracks, find_rail(counters, rails->session_uuid, reading->index), now);
    }
}

void counters_free(struct counters *counters) {
    vector_free(&counters->rails);
    map_free(&counters->rail_indexes);
}
