#include "device/emulator/memory_checker.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cstring>

namespace kp::host::emulator {
namespace {

using Kind = Region::Kind;

bool only_reads(int kind) { return kind == KP_ACCESS_READ || kind == KP_ACCESS_COPY; }

const char* verb(int kind) {
  return kind == KP_ACCESS_ATOMIC ? "atomically updates" : only_reads(kind) ? "reads" : "writes";
}

bool is_mapped(const char* address) {
  unsigned char is_resident = 0;
  return mincore(const_cast<char*>(address) - reinterpret_cast<std::uintptr_t>(address) % 4096, 1,
                 &is_resident) == 0;
}

bool holds_undefined_value(std::string_view bytes) {
  constexpr std::size_t word = 4;
  for (std::size_t at = 0; at + word <= bytes.size(); at += word) {
    if (std::memcmp(&bytes[at], &undefined_value, word) == 0) return true;
  }
  return false;
}

}  // namespace

MemoryChecker::MemoryChecker(const kp_emulator_launch_args& launch, const LibraryImage& image,
                             Clock& clock, FaultLog& faults, Counters* counters)
    : image_(&image),
      clock_(&clock),
      faults_(&faults),
      counters_(counters),
      regions_(launch, image) {}

[[gnu::flatten]] bool MemoryChecker::allows(const char* address, std::size_t bytes, int kind,
                                            std::uint32_t thread, const void* code) {
  const Access access{clock_->now(), static_cast<std::uint32_t>(offset_in(image_->memory(), code)),
                      static_cast<std::uint16_t>(thread), kind == KP_ACCESS_ATOMIC};
  Region*& region = likely_region_[access.code % likely_region_.size()];
  if (region != nullptr && !holds(region->memory, address, bytes)) region = nullptr;
  const bool is_routine = region != nullptr && kind == KP_ACCESS_READ &&
                          is_routine_read(*region, address, bytes, access);
  if (!is_routine && !check({address, bytes, kind, access}, region)) return false;
  if (counters_ != nullptr && region != nullptr && region->kind != Kind::unchecked) {
    counters_->add(code, region->kind == Kind::shared ? Space::shared : Space::global,
                   reinterpret_cast<std::uintptr_t>(address), bytes, thread % warp_size,
                   access.atomic);
  }
  return true;
}

// A short cut for nearly all accesses: reads of what no thread has written since the last barrier.
bool MemoryChecker::is_routine_read(Region& region, const char* address, std::size_t bytes,
                                    const Access& access) {
  if (region.kind == Kind::input || region.kind == Kind::unchecked) return true;
  const auto offset = static_cast<std::size_t>(offset_in(region.memory, address));
  if (!region.cells || bytes != std::size_t{1} << region.cell_shift || (offset & (bytes - 1)) != 0)
    return false;
  Cell& cell = region.cells.get()[offset >> region.cell_shift];
  const bool is_quiet = clock_->is_before_barrier(cell.write) ||
                        (region.kind == Kind::global && cell.write.time == 0);
  if (!is_quiet || cell.readers[0].atomic || cell.readers[1].atomic) return false;
  add_reader(region, cell, access);
  return true;
}

[[gnu::noinline]] bool MemoryChecker::check(const Attempt& attempt, Region*& region) {
  if (!only_reads(attempt.kind)) look_at_last_store();
  if (region == nullptr) region = regions_.find(attempt.address, attempt.bytes);
  if (region == nullptr) {
    report_stray(attempt);
    return regions_.is_harmless(attempt.address, attempt.bytes);
  }
  if (region->kind == Kind::global || region->kind == Kind::shared) record(*region, attempt);
  if (attempt.access.atomic) clock_->acquire();
  if (region->kind == Kind::of_host) {
    report(FaultKind::host_pointer, "host pointer in a kernel", *region, attempt,
           "the host passed the address of this variable: use cudaMalloc, or cudaGetSymbolAddress");
  }
  if (region->kind != Kind::input || only_reads(attempt.kind)) return true;
  report(FaultKind::write_to_input, "write to an input", *region, attempt, "inputs are read-only");
  return false;
}

bool MemoryChecker::is_settled(const Region& region, const Access& earlier,
                               std::uint32_t thread) const {
  if (region.kind == Kind::shared && !clock_->in_this_block(earlier)) return true;
  return clock_->precedes(earlier, thread);
}

void MemoryChecker::record(Region& region, const Attempt& attempt) {
  const Access& access = attempt.access;
  const bool writes = attempt.kind == KP_ACCESS_WRITE;
  const std::span<Cell> cells = region.cells_for(attempt.address, attempt.bytes);
  std::optional<Access> rival_write, rival_read;
  std::size_t unwritten = 0;
  for (Cell& cell : cells) {
    if (!is_settled(region, cell.write, access.thread)) rival_write = cell.write;
    for (const Access& reader : cell.readers) {
      if ((writes || reader.atomic != access.atomic) && !is_settled(region, reader, access.thread))
        rival_read = reader;
    }
    if (writes) {
      cell = {access, {}};
    } else {
      unwritten += clock_->in_this_block(cell.write) ? 0 : 1;
      add_reader(region, cell, access);
    }
  }

  if (writes && rival_write) {
    store_ = {&region, attempt, rival_write, rival_read, {attempt.address, attempt.bytes}};
  } else {
    if (rival_write) report_race(region, attempt, *rival_write, true);
    if (rival_read) report_race(region, attempt, *rival_read, false);
    if (undefined_origin_ && region.kind == Kind::global && !only_reads(attempt.kind))
      store_ = {&region, attempt};
  }
  const std::size_t too_many = attempt.kind == KP_ACCESS_COPY ? cells.size() : 1;
  if (region.kind == Kind::shared && unwritten >= too_many) {
    report(FaultKind::unwritten_shared, "read of unwritten shared memory", region, attempt,
           "no thread of the block has written there; shared memory starts undefined");
  }
}

// A store that changes nothing cannot change what a reader sees either.
void MemoryChecker::judge_store() {
  const Store store = *std::exchange(store_, std::nullopt);
  const Attempt& attempt = store.attempt;
  const std::string_view now(attempt.address, attempt.bytes);
  if (store.rival_write)
    report_race(*store.region, attempt, *store.rival_write, true, now == store.before);
  if (store.rival_read && now != store.before)
    report_race(*store.region, attempt, *store.rival_read, false);
  if (!undefined_origin_ || store.region->kind != Kind::global || !holds_undefined_value(now))
    return;
  faults_->add(FaultKind::undefined_shuffle, undefined_origin_->site, site_of(attempt.access), [&] {
    return Fault{FaultKind::undefined_shuffle,
                 "use of a value shuffled from outside the mask",
                 {*undefined_origin_, event(attempt.access, "stores a result of that")},
                 "let every lane take part, and those past the end bring a neutral value"};
  });
}

// Keeps two unsettled readers, from different warps where there are such.
void MemoryChecker::add_reader(const Region& region, Cell& cell, const Access& access) const {
  auto& [first, second] = cell.readers;
  if (is_settled(region, first, access.thread)) {
    first = access;
  } else if (first.thread / warp_size != access.thread / warp_size ||
             is_settled(region, second, access.thread)) {
    second = access;
  }
}

Event MemoryChecker::event(const Access& access, std::string what) const {
  return {clock_->block_of(access), access.thread, std::move(what), site_of(access)};
}

Event MemoryChecker::event(std::span<const char> memory, const std::string& name,
                           const Attempt& attempt) const {
  return event(attempt.access,
               fmt::format("{} {}", verb(attempt.kind),
                           describe_part(memory, name, attempt.address, attempt.bytes)));
}

void MemoryChecker::report_race(const Region& region, const Attempt& attempt, const Access& earlier,
                                bool wrote, bool is_same_value) {
  const FaultKind fault = is_same_value ? FaultKind::same_value_race : FaultKind::race;
  faults_->add(fault, site_of(attempt.access), site_of(earlier), [&] {
    const int kind = wrote ? KP_ACCESS_WRITE : earlier.atomic ? KP_ACCESS_ATOMIC : KP_ACCESS_READ;
    const bool both_write = wrote && attempt.kind == KP_ACCESS_WRITE;
    return Fault{fault,
                 fmt::format("{} in {} memory", is_same_value ? "two writes of one value" : "race",
                             region.kind == Kind::shared ? "shared" : "global"),
                 {event(region.memory, region.name(), attempt),
                  event(earlier, std::string(verb(kind)) + " it")},
                 is_same_value ? "harmless while the values agree"
                 : !clock_->in_this_block(earlier)
                     ? "blocks run in no fixed order: use an atomic, or a second launch"
                 : both_write
                     ? "either write may win: give each thread its own element, or use an atomic"
                     : "either may come first: is a __syncthreads() missing between them?",
                 is_same_value};
  });
}

void MemoryChecker::report_stray(const Attempt& attempt) {
  const Allocation* const allocation = Session::current().allocations.near(attempt.address);
  const Region* const nearest = allocation == nullptr ? regions_.nearest(attempt.address) : nullptr;
  // A program's shared memory lies on the host's heap, where it may be near anything.
  const bool is_near =
      nearest != nullptr && (!Session::current().is_program() ||
                             std::abs(offset_in(nearest->memory, attempt.address)) <=
                                 std::ssize(nearest->memory) + 4096 ||
                             regions_.is_harmless(attempt.address, 1));
  const bool is_freed = allocation != nullptr && allocation->freed_at != nullptr &&
                        holds(allocation->memory, attempt.address, 1);
  const FaultKind kind = is_freed ? FaultKind::use_after_free
                         : allocation == nullptr && !is_near && is_mapped(attempt.address)
                             ? FaultKind::host_pointer
                             : FaultKind::out_of_bounds;
  faults_->add(kind, site_of(attempt.access), {}, [&]() -> Fault {
    const std::string title =
        only_reads(attempt.kind) ? "out-of-bounds read" : "out-of-bounds write";
    if (is_freed) {
      return {kind,
              "use after free",
              {event(allocation->memory, allocation->name(), attempt),
               {.what = "it was freed", .site = {.code = allocation->freed_at}}}};
    }
    if (allocation != nullptr)
      return {kind, title, {event(allocation->memory, allocation->name(), attempt)}};
    if (is_near) return {kind, title, {event(nearest->memory, nearest->name(), attempt)}};
    const Event wild =
        event(attempt.access, fmt::format("{} {} bytes at {}", verb(attempt.kind), attempt.bytes,
                                          static_cast<const void*>(attempt.address)));
    if (kind == FaultKind::host_pointer)
      return {kind,
              "host pointer in a kernel",
              {wild},
              "that is the host's own memory: copy the data to the device"};
    return {kind,
            title,
            {wild},
            "that is far from any device memory: a wild index, or a pointer that was never set?"};
  });
}

void MemoryChecker::report(FaultKind kind, const char* title, const Region& region,
                           const Attempt& attempt, const char* advice) {
  faults_->add(kind, site_of(attempt.access), {}, [&] {
    return Fault{kind, title, {event(region.memory, region.name(), attempt)}, advice};
  });
}

}  // namespace kp::host::emulator
