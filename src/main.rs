use std::process::ExitCode;

fn main() -> ExitCode {
    tunewright::cli::main()
}
