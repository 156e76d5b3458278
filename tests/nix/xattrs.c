/* Prints the name of each call for reading extended attributes that is refused outright. */
#include <errno.h>
#include <stdio.h>
#include <sys/xattr.h>

#define TRY(call, ...)                                                                             \
    if (call(__VA_ARGS__, NULL, 0) < 0 && errno == ENOTSUP)                                        \
    puts(#call)

/* No such file exists, so no file system has a say. */
int main(void) {
    TRY(getxattr, "/absent", "user.a");
    TRY(lgetxattr, "/absent", "user.a");
    TRY(fgetxattr, -1, "user.a");
    TRY(listxattr, "/absent");
    TRY(llistxattr, "/absent");
    TRY(flistxattr, -1);
    return 0;
}
