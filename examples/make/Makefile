include $(shell sasswrap env mk)

NVCCFLAGS = -arch=sm_80

app: app.o
	$(NVCC) $(NVCCFLAGS) $^ -o $@

.PHONY: clean
clean:
	rm -rf app app.o $(SASSWRAP_STATE)
