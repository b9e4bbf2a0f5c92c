//! The `farfield` binary: arguments in, calls out.

// Text goes through `output`, which keeps escape codes in names from the terminal.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod bench;
mod classify;
mod demo;
mod drive_map;
mod eval;
mod frames;
mod grid_picture;
mod inputs;
mod map;
mod models;
mod node;
mod output;
mod remote;
mod serve;
mod simulated;
mod teach;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use output::Output;

// The system allocator hands each frame's large buffers back to the kernel, and faults them in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
/// Twice the largest request. A free block of up to this size is kept for a few seconds, for the next frame.
const LARGEST_KEPT_KIB: std::ffi::c_long = 128 << 10;

/// A long-term, shared memory of terrain for outdoor robots.
#[derive(Parser)]
#[command(name = "farfield", version, max_term_width = 110)]
struct Cli {
    /// Print results as JSON, one object a line
    #[arg(long, global = true, display_order = 900)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Race two simulated robots through a real server, one on range alone, and draw their tracks
    Demo(demo::Args),
    /// Run a node
    Serve(serve::Args),
    /// Find ground and obstacles in images, learning as it goes
    Classify(classify::Args),
    /// Learn one model from each frame's near field
    Train(teach::TrainArgs),
    /// Rank a memory's models on each frame's near field
    Score(teach::ScoreArgs),
    /// Replay drives through every method, or score the map, and write a report
    Eval(eval::Args),
    /// List, show, delete or prune a memory's models
    #[command(subcommand)]
    Models(models::Command),
    /// Get or reset a robot's map
    #[command(subcommand)]
    Map(map::Command),
    /// List the memories
    Memories(remote::Remote),
    /// Stop a memory or a robot from learning
    Pause(node::PauseArgs),
    /// Undo `pause`
    Resume(node::PauseArgs),
    /// Save memories to one file, while the server runs; this is the backup
    Export(node::ExportArgs),
    /// Merge an exported file
    Import(node::ImportArgs),
    /// Show the server's version, limits and problems
    Info(remote::Remote),
    /// Show whether the node reaches its fleet, its lag and its outbox
    Fleet(remote::Remote),
    /// Exit with 0 if the server is serving
    Health(remote::Remote),
    /// Make a robot's token and, the first time, the node's certificate
    Secure(serve::SecureArgs),
    /// Withdraw a robot's tokens
    Revoke(serve::RevokeArgs),
    /// Load a server with simulated robots, and report latency and shares
    Bench(bench::Args),
    /// Print the commented default settings
    Config,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    // By default it gives a block of 32 MiB back at once, and then a 4K frame takes three times as long.
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, LARGEST_KEPT_KIB);
    mimalloc::option_set(mimalloc::sys::mi_option_remap_threshold, LARGEST_KEPT_KIB);
    let cli = Cli::parse();
    match run(cli.command, Output { json: cli.json }) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<output::ReaderLeft>() => ExitCode::FAILURE,
        Err(error) => {
            output::note(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command, out: Output) -> anyhow::Result<()> {
    match command {
        Command::Demo(args) => block_on(demo::run(args, out)),
        Command::Serve(args) => block_on(serve::run(args)),
        Command::Classify(args) => block_on(classify::run(args, out)),
        Command::Train(args) => block_on(teach::train(args, out)),
        Command::Score(args) => block_on(teach::score(args, out)),
        Command::Eval(args) => eval::run(args, out),
        Command::Models(command) => block_on(models::run(command, out)),
        Command::Map(command) => block_on(map::run(command, out)),
        Command::Memories(remote) => block_on(node::memories(remote, out)),
        Command::Pause(args) => block_on(node::set_paused(args, true, out)),
        Command::Resume(args) => block_on(node::set_paused(args, false, out)),
        Command::Export(args) => block_on(node::export(args, out)),
        Command::Import(args) => block_on(node::import(args, out)),
        Command::Info(remote) => block_on(node::info(remote, out)),
        Command::Fleet(remote) => block_on(node::fleet(remote, out)),
        Command::Health(remote) => block_on(node::health(remote, out)),
        Command::Secure(args) => serve::secure(args, out),
        Command::Revoke(args) => serve::revoke(args, out),
        Command::Bench(args) => block_on(bench::run(args, out)),
        Command::Config => output::line(farfield_server::DEFAULT_CONFIG.trim_end()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "farfield", &mut script);
            output::line(String::from_utf8(script)?)
        }
    }
}

/// The async threads only move bytes, and each spare one costs a wake-up per frame.
fn block_on(command: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let threads = std::thread::available_parallelism()?.get().div_ceil(2);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let result = runtime.block_on(command);
    runtime.shutdown_background();
    result
}

#[test]
fn arguments_are_consistent() {
    Cli::command().debug_assert();
}
