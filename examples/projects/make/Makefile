CFLAGS = -O2 -Wall -Iinclude

life: src/main.o src/life.o
	$(CC) $(LDFLAGS) $^ -o $@

src/main.o src/life.o: include/life.h

clean:
	rm -f life src/*.o
