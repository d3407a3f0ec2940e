#define KINDS 3
__constant__ float TABLE[KINDS] = {1, 2, 4};
