// Prints digests of the file `data`, of its ciphertexts, and of a large power.
package main

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"math/big"
	"os"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	data := must(os.ReadFile("data"))
	gcm := must(cipher.NewGCM(must(aes.NewCipher(data[:32]))))
	sealed := gcm.Seal(nil, data[:12], data, nil)
	opened := must(gcm.Open(nil, data[:12], sealed, nil))
	number := func(at int) *big.Int { return new(big.Int).SetBytes(data[at : at+256]) }
	power := new(big.Int).Exp(number(0), number(256), new(big.Int).SetBit(number(512), 0, 1))
	fmt.Printf("%x\n%x\n%x\n", sha1.Sum(opened), sha256.Sum256(sealed), sha256.Sum256(power.Bytes()))
	fmt.Printf("%x\n", crc32.ChecksumIEEE(data))
}
