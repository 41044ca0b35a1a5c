use std::process::ExitCode;

fn main() -> ExitCode {
    tunewright::serve_if_worker();
    tunewright::cli::main()
}
