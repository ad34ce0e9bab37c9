// Uses files, clocks and the environment as an ordinary C program does. A failed assertion traps.
#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <wasi/libc-environ.h>

static void put(const char *path, const char *mode, const char *text) {
  FILE *file = fopen(path, mode);
  assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void edit(void) {
  assert(mkdir("out/new", 0777) == 0);
  assert(mkdir("out/new", 0777) < 0 && errno == EEXIST);
  put("out/new/a.txt", "w", "one ");
  put("out/new/a.txt", "a", "two three");
  int fd = open("out/new/a.txt", O_RDWR);
  char word[4] = "";
  assert(lseek(fd, -5, SEEK_END) == 8 && read(fd, word, 3) == 3 && strcmp(word, "thr") == 0);
  assert(pwrite(fd, "ONE", 3, 0) == 3 && ftruncate(fd, 7) == 0 && close(fd) == 0);
  assert(rename("out/new", "out/moved") == 0);
  assert(rmdir("out/moved") < 0 && errno == ENOTEMPTY);
  assert(unlink("out/old.txt") == 0);
  assert(open("out/old.txt", O_RDONLY) < 0 && errno == ENOENT);
  assert(open("out/moved/a.txt", O_WRONLY | O_CREAT | O_EXCL) < 0 && errno == EEXIST);
  assert(open("private.txt", O_RDONLY) < 0 && errno == ENOTCAPABLE);
  assert(open("in/new.txt", O_WRONLY | O_CREAT) < 0 && errno == ENOTCAPABLE);
  int folder = open("out/moved", O_RDONLY | O_DIRECTORY);
  assert(openat(folder, "../../in/large.bin", O_RDONLY) < 0 && errno == ENOTCAPABLE);
  assert(symlinkat("a.txt", folder, "link") == 0);
  assert(openat(folder, "link", O_RDONLY | O_NOFOLLOW) < 0 && errno == ELOOP);
  assert(unlinkat(folder, "link", 0) == 0);
  assert(open("out/moved/a.txt/", O_RDONLY) < 0 && errno == ENOTDIR);
  assert(shutdown(1, SHUT_RD) < 0 && errno == ENOTSOCK);
  fputs("left open", fopen("out/open.txt", "w"));
}

static void report(const char *name) {
  printf("name %s\n", name);
  for (char **each = __wasilibc_get_environ(); *each; each++) printf("env %s\n", *each);

  int entries = 0;
  DIR *folder = opendir("in");
  while (readdir(folder)) entries++;
  printf("entries %d\n", entries);

  long sum = 0;
  struct stat facts;
  FILE *large = fopen("in/large.bin", "rb");
  for (int byte; (byte = fgetc(large)) != EOF;) sum += byte;
  assert(stat("in/large.bin", &facts) == 0 && S_ISREG(facts.st_mode));
  printf("size %lld sum %ld\n", facts.st_size, sum);

  char path[1024], line[64];
  assert(scanf("{\"path\":\"%1023[^\"]", path) == 1);
  printf("absolute %s\n", fgets(line, sizeof line, fopen(path, "r")));
}

static void wait_and_draw(void) {
  struct timespec before, after;
  clock_gettime(CLOCK_MONOTONIC, &before);
  usleep(30000);
  clock_gettime(CLOCK_MONOTONIC, &after);
  assert((after.tv_sec - before.tv_sec) * 1000000000LL + after.tv_nsec - before.tv_nsec >= 30000000);
  assert(time(NULL) > 1700000000);
  char first[16], second[16];
  assert(getentropy(first, 16) == 0 && getentropy(second, 16) == 0 && memcmp(first, second, 16) != 0);
}

int main(int count, char **arguments) {
  edit();
  report(arguments[0]);
  wait_and_draw();
}
