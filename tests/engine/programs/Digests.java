import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.zip.CRC32;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Prints digests of the file `data` and its kin, after enough rounds to reach the intrinsics. */
public class Digests {
    static byte[] crypt(int mode, byte[] secret, byte[] text) throws Exception {
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(mode, new SecretKeySpec(secret, "AES"), new GCMParameterSpec(128, secret, 0, 12));
        return cipher.doFinal(text);
    }

    public static void main(String[] arguments) throws Exception {
        byte[] data = Files.readAllBytes(Path.of("data"));
        MessageDigest sha1 = MessageDigest.getInstance("SHA-1");
        MessageDigest sha256 = MessageDigest.getInstance("SHA-256");
        CRC32 crc = new CRC32();
        byte[] secret = sha256.digest(data);
        for (int round = 0; round < 20; round++) {
            byte[] sealed = crypt(Cipher.ENCRYPT_MODE, secret, data);
            sha1.update(crypt(Cipher.DECRYPT_MODE, secret, sealed));
            crc.update(sealed);
            secret = sha256.digest(sealed);
        }
        BigInteger modulus = new BigInteger(1, data, 0, 256).setBit(0);
        sha1.update(new BigInteger(1, secret).modPow(modulus.shiftRight(1), modulus).toByteArray());
        System.out.println(HexFormat.of().formatHex(secret));
        System.out.println(HexFormat.of().formatHex(sha1.digest()));
        System.out.println(crc.getValue());
    }
}
