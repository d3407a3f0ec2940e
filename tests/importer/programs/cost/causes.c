/* Each loop falls back, and the comment on its line is part of the warning. */
#include <stdio.h>

static int values[200], places[50];

static void add(int *to, const int *from, int n) {
    for (int i = 0; i < n; i++) to[i] += from[i]; // 2 times: 'from' overlapped 'to'$
}

static void pick(int *to, const char *text, int n) {
    for (int i = 0; i < n; i++) to[i] = text[places[i] % 3]; // 1 time: it was not known where 'text' ends$
}

static void number(int *cells, int rows, int columns, int pitch) {
    for (int y = 0; y < rows; y++) // an index might leave its row.*, as .*pitch.* did not hold$
        for (int x = 0; x < columns; x++) cells[y * pitch + x] += y;
}

static void count(int first, int limit, int step) {
    for (int i = first; i < limit; i += step) values[i] += 1; // a counter might .*, as step >= 1 did not hold$
}

int main(int argc, char **argv) {
    for (int i = 0; i < 200; i++) values[i] = i;
    for (int i = 0; i < 50; i++) places[i] = i;
    add(values + 1, values, 20);
    add(values + 2, values, 20);
    pick(values + 30, "abc", 50);
    number(values + 100, 5, 10, 4 * argc);
    count(5, 5, argc - 1);
    printf("%d %d %d\n", values[15], values[40], values[110]);
    return 0;
}
