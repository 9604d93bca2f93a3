NVCC = nvcc
CC = $(NVCC)
ARCHS ?= 80 90 120
CFLAGS = -O3 $(foreach sm,$(ARCHS),-gencode arch=compute_$(sm),code=sm_$(sm))
OBJECTS = main.o sgemm.o

sgemm: $(OBJECTS)
	$(CC) $(CFLAGS) $(OBJECTS) -o $@

%.o: %.cu
	$(CC) $(CFLAGS) -MMD -MP -c $< -o $@

%.o: %.cpp
	$(CC) $(CFLAGS) -MMD -MP -c $< -o $@

.PHONY: run clean
run: sgemm
	./sgemm

clean:
	rm -f sgemm $(OBJECTS) $(OBJECTS:.o=.d)

-include $(OBJECTS:.o=.d)
