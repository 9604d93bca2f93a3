"""What each compiler setting would do to a kernel, as far as that can be told with no GPU."""
