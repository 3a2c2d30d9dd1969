/* The RSA keys that a phone knows this user by. They are shared with adb, so that a phone which has
 * allowed one tool does not ask again for the other. */
#pragma once

#include <openssl/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

enum {
    ADB_TOKEN_BYTES = 20,
    ADB_SIGNATURE_BYTES = 256,
};

typedef VECTOR(EVP_PKEY *) adb_keys;

/* First ~/.android/adbkey, which is made if there is none, and then those of ADB_VENDOR_KEYS. */
bool adb_keys_load(adb_keys *keys, struct error *error);
void adb_keys_free(adb_keys *keys);

bool adb_key_sign(EVP_PKEY *key, const uint8_t token[ADB_TOKEN_BYTES],
                  uint8_t signature[ADB_SIGNATURE_BYTES], struct error *error);
/* The line that a phone stores for the key. The caller frees it. */
char *adb_key_public_text(const EVP_PKEY *key);
