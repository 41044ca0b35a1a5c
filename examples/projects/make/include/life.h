enum { SIDE = 256 };

typedef unsigned char Board[SIDE][SIDE];

int survives(int is_alive, int neighbours);
