fn main() -> std::process::ExitCode {
    jverify::cli::main()
}
