// `files.tgz` holds a failed run of this program, as release 0.1.0 recorded it. Its input file has since been deleted.
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int main(void) {
  char text[64] = "";
  struct stat info;
  FILE *file = fopen("in.txt", "r");
  fgets(text, sizeof text, file);
  stat("in.txt", &info);
  fclose(file);
  int missing = fopen("none.txt", "r") == NULL;
  int made = mkdir("out/a", 0777) + mkdir("out/b", 0777) + rmdir("out/b");
  for (int round = 0; round < 2; round++) {
    file = fopen("out/a/new.tmp", round ? "a" : "w");
    fputs(text, file);
    fclose(file);
  }
  int moved = rename("out/a/new.tmp", "out/a/new.txt") + unlink("out/a/new.txt");
  fprintf(stderr, "%s %lld %d %d %d\n", text, (long long)info.st_size, missing, made, moved);
  return 1;
}
