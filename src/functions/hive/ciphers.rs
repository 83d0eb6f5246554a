//! `aes_encrypt` and `aes_decrypt`. As in Hive, each block is encrypted by itself (ECB), with the padding of PKCS #5.

use aes::cipher::{Array, BlockCipherDecrypt, BlockCipherEncrypt, KeyInit, consts::U16};
use aes::{Aes128, Aes192, Aes256};
use anyhow::{Result, bail, ensure};

use crate::functions::registry::Builtins;
use crate::functions::typed::Text;

const BLOCK_LEN: usize = 16;

#[derive(Clone, Copy)]
enum Direction {
    Encrypt,
    Decrypt,
}

pub fn register(functions: &mut Builtins) {
    let encrypt = typed!([call, out] (plain: Text, key: Text) -> Text { encrypt(plain, key).map(|bytes| out.data.extend(bytes)) });
    let decrypt = typed!([call, out] (secret: Text, key: Text) -> Text { decrypt(secret, key)?.map(|bytes| out.data.extend(bytes)) });

    functions.add_hive("aes_encrypt", [encrypt]);
    functions.add_hive("aes_decrypt", [decrypt.can_fail()]);
}

fn encrypt(plain: &[u8], key: &[u8]) -> Option<Vec<u8>> {
    let padding = BLOCK_LEN - plain.len() % BLOCK_LEN;
    let mut bytes = plain.to_vec();
    bytes.resize(plain.len() + padding, padding as u8);

    apply(key, Direction::Encrypt, &mut bytes).map(|()| bytes)
}

fn decrypt(secret: &[u8], key: &[u8]) -> Result<Option<Vec<u8>>> {
    let mut bytes = secret.to_vec();
    if apply(key, Direction::Decrypt, &mut bytes).is_none() {
        return Ok(None);
    }
    ensure!(bytes.len().is_multiple_of(BLOCK_LEN), "encrypted bytes come in blocks of {BLOCK_LEN}");

    match bytes.last().copied() {
        None => {}
        Some(padding @ 1..=16) if bytes.ends_with(&vec![padding; padding.into()]) => {
            bytes.truncate(bytes.len() - usize::from(padding));
        }
        Some(_) => bail!("the bytes were not encrypted with this key"),
    }
    Ok(Some(bytes))
}

/// `None` unless the key has 128, 192 or 256 bits.
fn apply(key: &[u8], direction: Direction, bytes: &mut [u8]) -> Option<()> {
    apply_as::<Aes128>(key, direction, bytes)
        .or_else(|| apply_as::<Aes192>(key, direction, bytes))
        .or_else(|| apply_as::<Aes256>(key, direction, bytes))
}

fn apply_as<C>(key: &[u8], direction: Direction, bytes: &mut [u8]) -> Option<()>
where
    C: KeyInit + BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt,
{
    let cipher = C::new_from_slice(key).ok()?;
    let (blocks, _) = Array::slice_as_chunks_mut(bytes);

    match direction {
        Direction::Encrypt => cipher.encrypt_blocks(blocks),
        Direction::Decrypt => cipher.decrypt_blocks(blocks),
    }
    Some(())
}
