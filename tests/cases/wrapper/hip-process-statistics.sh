# hipcc is asked to write each job's time and memory to a file, which the driver does itself.
# Right: the file is written.
# Not cached: unfamiliar_plan
echo 'int f() { return 1; }' > h.hip
hip --offload-arch=gfx90a -fproc-stat-report=jobs.csv -c h.hip -o h.o
test -s jobs.csv
