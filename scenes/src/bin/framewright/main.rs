//! The `framewright` command: its list of subcommands, and its exit statuses.

mod compare;
mod flags;
mod heap;
mod inspect;
mod render;
mod run;
mod save;
mod view;

use clap::Parser;
use std::error::Error;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

/// How a subcommand ends. An error goes to standard error, and the exit status is 1.
type Outcome = Result<(), Box<dyn Error>>;

/// An error that begins with the file that it is about.
fn about(path: &Path, error: impl std::fmt::Display) -> Box<dyn Error> {
    format!("{}: {error}", path.display()).into()
}

/// Compiles, checks, explains and runs render graphs.
#[derive(Parser)]
#[command(name = "framewright", version)]
enum Command {
    Compile(inspect::Compile),
    Check(inspect::Check),
    Explain(inspect::Explain),
    View(view::Args),
    Render(render::Args),
    Run(run::Args),
    Compare(compare::Args),
    Save(save::Args),
}

impl Command {
    fn run(self, out: &mut dyn Write) -> Outcome {
        match self {
            Self::Compile(args) => args.run(out),
            Self::Check(args) => args.run(out),
            Self::Explain(args) => args.run(out),
            Self::View(args) => args.run(out),
            Self::Render(args) => args.run(out),
            Self::Run(args) => args.run(out),
            Self::Compare(args) => args.run(out),
            Self::Save(args) => args.run(out),
        }
    }
}

fn main() -> ExitCode {
    let command = Command::parse();
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let outcome = command.run(&mut out);
    // A reader that has left, as `head` does, has what it wanted.
    let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match outcome.and(out.flush().map_err(Into::into)) {
        Err(error) if !error.downcast_ref().is_some_and(is_closed_pipe) => {
            // There is nowhere left to report a failure to report.
            let _ = writeln!(io::stderr(), "error: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
