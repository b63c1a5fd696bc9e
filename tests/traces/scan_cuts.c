/* Scans every beginning of each file, in memory of just that size. Prints how many were whole events. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROOM 24
#define FIELDS 7

int64_t tbitt_scan(const char *data, int64_t start, int64_t stop, const char *ids, void *events, int64_t room);

int main(int count, char **paths) {
    static char text[1 << 16];
    int64_t events[ROOM][FIELDS];
    int whole = 0;
    while (--count) {
        FILE *file = fopen(paths[count], "rb");
        for (size_t length = fread(text, 1, sizeof text, file); length; length--) {
            char *cut = memcpy(malloc(length), text, length);
            whole += tbitt_scan(cut, 0, (int64_t)length, "\013External id", events, ROOM) > 0;
            free(cut);
        }
        fclose(file);
    }
    printf("%d\n", whole);
}
