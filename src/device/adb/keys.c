#include "device/adb/keys.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <openssl/bn.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "device/adb/adb.h"

enum {
    KEY_BITS = 2048,
    MODULUS_BYTES = KEY_BITS / 8,
    PUBLIC_KEY_BYTES = 3 * 4 + 2 * MODULUS_BYTES,
};

static void append_little_endian(struct buffer *out, const BIGNUM *number) {
    BN_bn2lebinpad(number, buffer_reserve(out, MODULUS_BYTES), MODULUS_BYTES);
    out->size += MODULUS_BYTES;
}

/* Android's form also carries two values for Montgomery multiplication: -1/n mod 2^32, and
 * 2^4096 mod n. */
static void append_public_key(struct buffer *out, const EVP_PKEY *key) {
    BIGNUM *modulus = NULL, *exponent = NULL, *square = memory_check(BN_new());
    BN_CTX *context = memory_check(BN_CTX_new());
    EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_RSA_N, &modulus);
    EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_RSA_E, &exponent);
    BN_set_bit(square, 2 * KEY_BITS);
    BN_mod(square, square, memory_check(modulus), context);

    uint8_t digits[MODULUS_BYTES] = {0};
    BN_bn2lebinpad(modulus, digits, sizeof digits);
    /* Newton's iteration doubles the number of right bits, from the three that an odd number has.
     */
    uint32_t lowest = adb_load_u32(digits), inverse = lowest;
    for (int right_bits = 3; right_bits < 32; right_bits *= 2)
        inverse *= 2 - lowest * inverse;

    adb_append_u32(out, MODULUS_BYTES / 4);
    adb_append_u32(out, -inverse);
    append_little_endian(out, modulus);
    append_little_endian(out, square);
    adb_append_u32(out, (uint32_t)BN_get_word(memory_check(exponent)));
    BN_free(modulus);
    BN_free(exponent);
    BN_free(square);
    BN_CTX_free(context);
}

char *adb_key_public_text(const EVP_PKEY *key) {
    struct buffer binary = {0};
    append_public_key(&binary, key);
    unsigned char base64[(PUBLIC_KEY_BYTES + 2) / 3 * 4 + 1];
    EVP_EncodeBlock(base64, binary.bytes, PUBLIC_KEY_BYTES);
    buffer_free(&binary);
    struct utsname host;
    uname(&host);
    const char *user = getenv("LOGNAME");
    return memory_format("%s %.64s@%s", base64, user ? user : "stacktop", host.nodename);
}

/* The token is signed as if it were a SHA-1 digest: it is not hashed. */
bool adb_key_sign(EVP_PKEY *key, const uint8_t token[ADB_TOKEN_BYTES],
                  uint8_t signature[ADB_SIGNATURE_BYTES], struct error *error) {
    EVP_PKEY_CTX *context = memory_check(EVP_PKEY_CTX_new(key, NULL));
    size_t size = ADB_SIGNATURE_BYTES;
    bool is_signed = EVP_PKEY_sign_init(context) > 0 &&
                     EVP_PKEY_CTX_set_rsa_padding(context, RSA_PKCS1_PADDING) > 0 &&
                     EVP_PKEY_CTX_set_signature_md(context, EVP_sha1()) > 0 &&
                     EVP_PKEY_sign(context, signature, &size, token, ADB_TOKEN_BYTES) > 0;
    EVP_PKEY_CTX_free(context);
    return is_signed || error_set(error, "OpenSSL refuses to make the SHA-1 signature that adb "
                                         "needs. Run 'adb start-server' to connect through it.");
}

static bool read_key(adb_keys *keys, const char *path, struct error *error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return error_from_errno(error, "cannot read the adb key %s", path);
    char no_password[] = "";
    EVP_PKEY *key = PEM_read_PrivateKey(file, NULL, NULL, no_password);
    fclose(file);
    if (key && EVP_PKEY_is_a(key, "RSA") && EVP_PKEY_get_bits(key) == KEY_BITS) {
        vector_push(keys, key);
        return true;
    }
    EVP_PKEY_free(key);
    return error_set(error,
                     "the adb key %s is not an unencrypted 2048-bit RSA key. Move it away, and a "
                     "new one will be made.",
                     path);
}

static bool make_key(const char *path, struct error *error) {
    struct file_draft draft;
    if (!file_draft_open(&draft, path, error))
        return false;
    EVP_PKEY *key = memory_check(EVP_RSA_gen(KEY_BITS));
    PEM_write_PrivateKey(draft.stream, key, NULL, NULL, 0, NULL, NULL);
    char *public_path = memory_format("%s.pub", path), *text = adb_key_public_text(key);
    bool is_made =
        file_draft_commit(&draft, error) && file_replace(public_path, text, strlen(text), error);
    free(public_path);
    free(text);
    EVP_PKEY_free(key);
    return is_made;
}

static bool load_user_key(adb_keys *keys, struct error *error) {
    const char *home = getenv("HOME");
    const struct passwd *account = home && *home ? NULL : getpwuid(getuid());
    char *folder = memory_format("%s/.android", account ? account->pw_dir : home ? home : "");
    char *path = memory_format("%s/adbkey", folder);
    bool is_loaded = file_make_folders(folder, error);
    /* Two first runs at once must agree on one key. */
    int lock_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock_fd >= 0)
        flock(lock_fd, LOCK_EX);
    if (is_loaded && access(path, F_OK) != 0 && errno == ENOENT)
        is_loaded = make_key(path, error);
    if (lock_fd >= 0)
        close(lock_fd);
    is_loaded = is_loaded && read_key(keys, path, error);
    free(folder);
    free(path);
    return is_loaded;
}

/* As in adb, a vendor key that cannot be read is passed over. */
static void load_vendor_keys(adb_keys *keys, const char *file_or_folder) {
    char *pattern = memory_format("%s/*.adb_key", file_or_folder);
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) != 0)
        read_key(keys, file_or_folder, NULL);
    for (size_t i = 0; i < found.gl_pathc; i++)
        read_key(keys, found.gl_pathv[i], NULL);
    globfree(&found);
    free(pattern);
}

bool adb_keys_load(adb_keys *keys, struct error *error) {
    if (!load_user_key(keys, error))
        return false;
    const char *variable = getenv("ADB_VENDOR_KEYS");
    char *list = memory_text(variable ? variable : "");
    for (char *rest = list, *item; (item = strsep(&rest, ":"));)
        if (*item)
            load_vendor_keys(keys, item);
    free(list);
    return true;
}

void adb_keys_free(adb_keys *keys) {
    vector_each (key, keys)
        EVP_PKEY_free(*key);
    vector_free(keys);
}
