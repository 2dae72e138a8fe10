fn main() -> std::process::ExitCode {
    corpusmill::main()
}
