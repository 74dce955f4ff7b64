#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "cli/invocation.h"
#include "cli/settings.h"

namespace rdmastat {

enum class CommandId {
  kService,
  kPorts,
  kTop,
  kCheck,
  kExplain,
  kDoctor,
  kHistory,
  kMark,
  kForget,
  kRes,
  kCapture,
  kCopyTo,
  kReference
};

struct Example {
  std::string_view line{};
  std::string_view meaning{};
};

struct CommandInfo {
  std::string_view name;
  std::string_view operand;  // empty if it takes none; in brackets if it takes any number
  std::string_view help;     // in the list of commands
  std::string_view about;    // in its own help
  std::string_view options;  // the keys that its own help shows, separated by spaces
  std::array<Example, 3> examples;
};

// By CommandId.
constexpr auto kCommands = std::to_array<CommandInfo>({
    {"",
     "",
     "serve Telegraf's inputs.execd with InfluxDB line protocol; alone on a terminal, print a "
     "summary",
     "",
     "",
     {{{"rdmastat --once", "Print one collection."},
       {"rdmastat --interval 10s --exclude-device 'mlx5_[89]'",
        "Print a collection every 10 seconds, without two of the devices."}}}},
    {"ports",
     "",
     "one row for each port: role, state, rate, address, PCIe, GPU, temperature",
     "Prints one row for each port, with what ibstat, ibdev2netdev, lspci and nvidia-smi topo tell "
     "between them. The table fits 80 columns, and shows more on a wider terminal or with a larger "
     "COLUMNS.",
     "device exclude-device peer representors",
     {{{"rdmastat ports", "List the ports."},
       {"rdmastat ports --json", "Print every column as JSON."}}}},
    {"top",
     "",
     "live table of ports and their owners",
     "Shows each port's traffic, pauses and retransmits, the jobs, and the findings. Ports in "
     "trouble come first. Enter opens a port, ? lists the keys, and q quits. Into a pipe it prints "
     "a plain table at each interval.",
     "device exclude-device interval owners expect-rate",
     {{{"rdmastat top", "Watch every port."},
       {"rdmastat top --device 'mlx5_*' --owners pid",
        "Watch the mlx5 devices, with a row for each process."},
       {"rdmastat top --once", "Print one table."}}}},
    {"check",
     "",
     "sample twice and print findings; exit 0, 1 or 2 by the worst, 3 if unknown",
     "Collects twice and prints the findings, also about the time since it last ran. It exits with "
     "0 if all is fine, 1 for a warning, 2 "
     "for a critical finding, and 3 if it cannot tell.",
     "expect-ports expect-rate threshold severity device exclude-device interval timeout",
     {{{"rdmastat check --expect-ports 8 --expect-rate 400G", "Demand 8 active ports at 400 Gb/s."},
       {"rdmastat check --fail-on critical --json",
        "Exit with 0 for a mere warning, as a job prolog should, and print JSON."}}}},
    {"explain",
     "[FILE...]",
     "why was my job slow? what each rail did, and the likely causes, worst first",
     "Watches this node for ten seconds, or looks back at a job or a time. It prints what each "
     "rail did, "
     "the jobs, the likely causes with their evidence, and what it could not see. With files, or - "
     "for standard input, it merges the JSON of many nodes.",
     "device exclude-device optics threshold state-dir",
     {{{"rdmastat explain", "Watch this node while the job runs."},
       {"rdmastat explain --since 2h", "Explain the last two hours; or use --job 4242."},
       {"rdmastat explain -",
        "Find the bad node of a job, with its input from: srun rdmastat explain --json"}}}},
    {"doctor",
     "",
     "can this process use RDMA, and which devices and GIDs would it get?",
     "Run it where the job runs. It judges device nodes, libraries, limits, the settings of NCCL "
     "and UCX, and the node's addresses, and gives the line that mends each fault. It exits with 0 "
     "if all is fine, 1 for a warning, 2 if RDMA will fail, and 3 if it cannot tell.",
     "device exclude-device timeout",
     {{{"rdmastat doctor", "Judge this shell, container or pod; or run it under srun."},
       {"rdmastat doctor --pid 4711", "Judge a process that is running."}}}},
    {"history",
     "",
     "what has gone wrong on this node, and which jobs were here, oldest first",
     "Lists each fault with its start, its end and its worst figure, and then the jobs. It goes by "
     "what collectors, checks and marks have recorded on this node.",
     "device exclude-device threshold state-dir",
     {{{"rdmastat history", "List all that the node remembers."},
       {"rdmastat history --since 03:00 --json", "List what has happened since then, as JSON."}}}},
    {"mark",
     "NAME",
     "give this moment a name, for explain --since NAME",
     "Saves the counters under a name, so that explain can tell exactly what has happened since. A "
     "mark "
     "lasts 30 days.",
     "device exclude-device state-dir",
     {{{"rdmastat mark before-run", "Mark the start of a run."},
       {"rdmastat mark before-run --drop", "Remove that mark."},
       {"rdmastat mark --list", "See which marks there are."}}}},
    {"forget",
     "",
     "after a repair: let the checks start afresh, also in a running collector",
     "From now on the checks judge without the past: which ports were up and how fast, flaps, and "
     "errors. Running collectors follow in their next collection. The history keeps it all, no "
     "counter falls, and a fault that is still there is found again.",
     "device exclude-device state-dir",
     {{{"rdmastat forget --device mlx5_2",
        "Forget one adapter's past, after its cable was replaced."},
       {"rdmastat forget", "Forget all of it."}}}},
    {"res",
     "KIND",
     "list qp, cq, mr, pd, cm_id, ctx, srq or counter, with owners",
     "Lists the objects that the kernel tracks, with the process and job that own each. KIND is "
     "qp, cq, mr, pd, cm_id, ctx, srq or counter. As with rdma resource show, every kind but ctx "
     "has a small risk of crashing an older kernel.",
     "device exclude-device qp-type",
     {{{"rdmastat res qp --device mlx5_0", "List the queue pairs of one device."},
       {"rdmastat res mr --pid 4242 --json", "List the memory regions of one process as JSON."},
       {"rdmastat res qp --owner slurm:77", "List the queue pairs of one job."}}}},
    {"capture",
     "",
     "write all that is read on this host, with identifiers replaced, for a bug report",
     "Writes all that rdmastat reads as plain text, for a bug report. Addresses and the names of "
     "the host, jobs, pods and processes are replaced. It changes nothing on the host.",
     "device exclude-device interval",
     {{{"rdmastat capture >host.tree", "Capture this host."},
       {"rdmastat capture --for 30s >incident.tree",
        "Record it for half a minute, so that a replay has rates and events."},
       {"rdmastat check --replay incident.tree", "Judge the recording, on any machine."}}}},
    {"copy-to",
     "DIRECTORY",
     "copy this program to DIRECTORY/rdmastat, from an image that has no shell",
     "Copies this program to DIRECTORY/rdmastat, and replaces an older one there. An init "
     "container gives it to Telegraf's container in this way.",
     "",
     {{{"rdmastat copy-to /opt/rdmastat", "Fill a volume that the containers of a pod share."}}}},
    {"reference",
     "metrics|options|checks",
     "print every field, option, or driver's checks, as Markdown",
     "Prints a page of the manual as Markdown: every measurement and field, every option and "
     "threshold, or which check works on which driver.",
     "",
     {{{"rdmastat reference metrics", "See what each field means."}}}},
});

struct CommandLine {
  CommandId command = CommandId::kService;
  Invocation invocation;  // without its config
  Layer options{.spelling = Spelling::kFlag};
  std::string config_file;
  bool help = false;
  bool version = false;
  std::string error;  // the first, as a whole message; `command` is known even so
};

// A flag of the binary alone, beside those of the option table.
struct Flag {
  std::string_view key;
  std::string_view placeholder;  // empty if it takes no value
  unsigned commands;             // a bit for each CommandId that it belongs to
  std::string_view help;
  Parsed<void> (*apply)(CommandLine&, const std::string& value);
};

std::span<const Flag> own_flags();

// `arguments` is argv, from the program's name on.
CommandLine parse_command_line(std::span<char* const> arguments);

}  // namespace rdmastat
