"""The adapters for hipcc, and for clang when it compiles HIP. The plan is the list of jobs from `clang -###`."""
