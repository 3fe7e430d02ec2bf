"""Types that act on the host that Stoker runs on."""
