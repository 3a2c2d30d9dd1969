AC_INIT([stacktop], [0.1.1])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

: "${CFLAGS=-O2 -g}"
AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
AC_SYS_LARGEFILE
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg.m4 is missing: install the Debian package pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"],
  [AC_MSG_ERROR([pkg-config is missing: install the Debian package pkg-config])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])
AC_ARG_WITH([sanitizers],
  [AS_HELP_STRING([--with-sanitizers=LIST], [build the program and its tests with -fsanitize=LIST])],
  [AC_SUBST([SANITIZE], ["-fsanitize=$withval -fno-sanitize-recover=all -fno-omit-frame-pointer"])])

# LACK(NAME, DEBIAN PACKAGE) notes what is missing, so that one run names all of it.
AC_DEFUN([LACK], [missing="$missing $1" missing_packages="$missing_packages $2"])
# NEED_MODULE(PKG-CONFIG NAME, DEBIAN PACKAGE)
AC_DEFUN([NEED_MODULE], [
  AC_MSG_CHECKING([for $1])
  PKG_CHECK_EXISTS([$1], [AC_MSG_RESULT([yes]); modules="$modules $1"],
    [AC_MSG_RESULT([no]); LACK([$1], [$2])])])
# NEED_LIBRARY(NAME, FUNCTION, DEBIAN PACKAGE)
AC_DEFUN([NEED_LIBRARY], [
  AC_CHECK_LIB([$1], [$2], [libraries="$libraries -l$1"], [LACK([lib$1], [$3])])])

modules= libraries= missing= missing_packages=
NEED_MODULE([ncursesw], [libncurses-dev])
NEED_MODULE([libprotobuf-c], [libprotobuf-c-dev])
NEED_MODULE([libcjson], [libcjson-dev])
NEED_MODULE([libusb-1.0], [libusb-1.0-0-dev])
NEED_MODULE([libpcre2-8], [libpcre2-dev])
NEED_MODULE([libcrypto], [libssl-dev])
NEED_MODULE([libelf], [libelf-dev])
NEED_MODULE([libdw], [libdw-dev])
NEED_MODULE([zlib], [zlib1g-dev])
NEED_MODULE([libzstd], [libzstd-dev])
NEED_MODULE([liblzma], [liblzma-dev])
NEED_MODULE([libzip], [libzip-dev])
NEED_MODULE([libxxhash], [libxxhash-dev])
NEED_LIBRARY([iberty], [cplus_demangle], [libiberty-dev])
NEED_LIBRARY([unistring], [uc_width], [libunistring-dev])
AC_CHECK_PROGS([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [LACK([protoc-c], [protobuf-c-compiler])])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([missing:$missing
On Debian or Ubuntu: apt-get install$missing_packages])])

AC_SUBST([DEPENDENCY_CFLAGS], [$($PKG_CONFIG --cflags $modules | sed 's/-D_XOPEN_SOURCE=[[0-9]]*//')])
AC_SUBST([DEPENDENCY_LIBS], ["$($PKG_CONFIG --libs $modules) $libraries -lm"])

# Nothing is kept from this check, so cmocka can be installed after configure has run.
PKG_CHECK_EXISTS([cmocka], [],
  [AC_MSG_WARN([cmocka is missing: make check needs the Debian package libcmocka-dev])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
