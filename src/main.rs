//! The `specchk` command.

fn main() -> std::process::ExitCode {
    specchk::run_command_line()
}
