//! Parses arguments, calls the library and chooses the exit code. Each command has a file, and none holds logic.

mod check;
mod compare;
mod delivery;
mod eval;
mod explain;
mod flags;
mod generate;
mod invocation;
mod lint;
mod merge;
mod new;
mod pad;
mod process;
mod progress;
mod reference_process;
mod run;
mod shape;
mod show;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::diagnostic::Verdict;
use invocation::{CommonArgs, Invocation};

/// Checks a tensor operator's outputs against its spec and goldens, and names the cause of a failure.
#[derive(Parser)]
#[command(name = "specchk", version, propagate_version = true, max_term_width = 110)]
// So that a flag which a message suggests can be added to the end of any command.
#[command(args_override_self = true)]
#[command(after_help = "\
Exit codes:
  0  checked, and nothing failed
  1  checked, and something failed
  2  something could not be checked

Examples:
  specchk run specs/softmax.yaml -- ./my_kernel
  specchk shape specs/matmul.yaml
  specchk compare out.npy golden.npy --tol specs/matmul.yaml
  specchk check out/ --report report.html")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: CommonArgs,
}

// Building the flags of every command would take a tenth of a short run.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Test a kernel against its spec or a PyTorch function, and explain a failure
    Run(Box<run::Args>),
    /// Write a built-in spec to start from, or list them
    New(new::Args),
    /// Write the cases of a spec, with their inputs and goldens
    Gen(Box<generate::Args>),
    /// Evaluate the shape and dtype of each output of a spec
    Shape(shape::Args),
    /// Compare a kernel's outputs with their goldens, or with a formula
    Compare(Box<compare::Args>),
    /// Run a formula on input tensors, and save its results
    Eval(Box<eval::Args>),
    /// Check every case of an operator repository
    Check(Box<check::Args>),
    /// Check specs for mistakes, without running Python
    Lint(lint::Args),
    /// Join the JSON reports of the shards of a check or a run
    Merge(merge::Args),
    /// Show the dtype, shape and range of tensors
    Show(show::Args),
    /// Pad ragged JSON lists to a dense array
    Pad(pad::Args),
    /// Explain a standard, preset, cause, warning or rule id
    Explain(explain::Args),
    /// Print a completion script for a shell
    #[command(after_help = "\
Examples:
  specchk completions bash > ~/.local/share/bash-completion/completions/specchk
  specchk completions zsh > ~/.zfunc/_specchk
  specchk completions fish > ~/.config/fish/completions/specchk.fish")]
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
}

/// The arguments of a `specchk run` whose reference is Python code, and whether it is strict.
#[cfg(feature = "python")]
pub(crate) fn parse_run(words: Vec<std::ffi::OsString>) -> Option<(Box<run::Args>, bool)> {
    let Cli { command: Command::Run(args), common } = Cli::try_parse_from(words).ok()? else { return None };
    Some((args, common.strict))
}

/// Runs the `specchk` command with this process's arguments. It is public only for the binary's sake.
#[doc(hidden)]
pub fn run_command_line() -> ExitCode {
    process::start();
    let Cli { command, common } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(outcome) => {
            if outcome.use_stderr() {
                delivery::claim_despite_bad_flags(Cli::command(), &std::env::args_os().skip(1).collect::<Vec<_>>());
            }
            return process::explain_usage::<Cli>(outcome);
        }
    };
    let invocation = Invocation::new(common);
    let verdict = match command {
        Command::Run(args) => args.run(&invocation),
        Command::New(args) => args.run(&invocation),
        Command::Gen(args) => args.run(&invocation),
        Command::Shape(args) => args.run(&invocation),
        Command::Compare(args) => args.run(&invocation),
        Command::Eval(args) => args.run(&invocation),
        Command::Check(args) => args.run(&invocation),
        Command::Lint(args) => args.run(&invocation),
        Command::Merge(args) => args.run(&invocation),
        Command::Show(args) => args.run(&invocation),
        Command::Pad(args) => args.run(&invocation),
        Command::Explain(args) => args.run(&invocation),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "specchk", &mut script);
            invocation.print(Verdict::Pass, |out| out.write_all(&script))
        }
    };
    ExitCode::from(match verdict {
        Verdict::Skip | Verdict::Pass => 0,
        Verdict::Fail => 1,
        Verdict::Error => 2,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_help_ends_with_examples() {
        let mut command = Cli::command();
        command.clone().debug_assert();
        let summaries = |all: &clap::Command| Vec::from_iter(all.get_subcommands().map(|own| own.get_about().cloned()));
        let written = summaries(&command);
        command.build();
        assert!(summaries(&command).starts_with(&written), "a doc comment on a struct of flags replaces a summary");
        for command in command.get_subcommands().filter(|own| own.get_name() != "help").chain([&command]) {
            let ending = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(ending.contains("Examples:\n  specchk"), "{}", command.get_name());
        }
    }
}
