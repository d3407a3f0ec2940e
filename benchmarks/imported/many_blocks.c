/* A tree of small allocations, beside a loop that needs to know where its arrays end. */
#include <stdio.h>
#include <stdlib.h>

typedef struct Tree { struct Tree *left, *right; } Tree;

static Tree *grow(int depth) {
    Tree *tree = malloc(sizeof *tree);
    tree->left = depth ? grow(depth - 1) : NULL;
    tree->right = depth ? grow(depth - 1) : NULL;
    return tree;
}

static int fell(Tree *tree) {
    const int count = tree->left ? 1 + fell(tree->left) + fell(tree->right) : 1;
    free(tree);
    return count;
}

static void add(int *to, const int *from, int n) {
    for (int i = 0; i < n; i++) to[i] += from[i];
}

int main(void) {
    int *counts = calloc(64, sizeof *counts), *sums = calloc(64, sizeof *sums);
    for (int round = 0; round < 640; round++) {
        counts[round % 64] = fell(grow(10 + round % 6));
        add(sums, counts, 64);
    }
    printf("%d\n", sums[5]);
}
