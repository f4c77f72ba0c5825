//! Spares a short run its page faults, which are a quarter of the time that compiling a large scene takes.

/// Has the first 64 MiB of glibc's heap made of huge pages, where the kernel offers them, and keeps what is freed there.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn use_huge_pages() {
    const BYTES: usize = 64 << 20;
    /// Larger blocks still get mappings of their own, which grow without a copy and are given back when freed.
    const LARGEST_BLOCK: usize = 8 << 20;
    const HUGE_PAGE: usize = 2 << 20;
    // SAFETY: these calls only tune the allocator and advise the kernel. None changes what any memory holds.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_BLOCK as i32);
        libc::mallopt(libc::M_TOP_PAD, BYTES as i32);
        // The heap grows by its padding to make room for this.
        let block = Vec::<u8>::with_capacity(HUGE_PAGE);
        let start = block.as_ptr().map_addr(|start| start.next_multiple_of(HUGE_PAGE));
        libc::madvise(start.cast_mut().cast(), BYTES, libc::MADV_HUGEPAGE);
    }
}

/// Other systems keep their allocator's defaults.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn use_huge_pages() {}
