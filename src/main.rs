//! The `datamake` command.

fn main() -> std::process::ExitCode {
    // Left to itself, glibc stops giving large blocks back, and a large build takes a third more.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only sets a parameter of the allocator, and no other thread runs yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 256 << 10);
    }
    datamake::cli::main()
}
