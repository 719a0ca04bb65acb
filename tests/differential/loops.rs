//! Programs that loop over arrays of every type, for code motion, range checks, vectors and floating point.
//!
//! The arrays have 48 elements. The locals `n`, `u`, `w`, `any`, `r0` and the `o`s never change, so what tests them is
//! invariant.

use crate::grammar::{Grammar, Rule, rule};

pub const LOOPS: Grammar = Grammar { fixture: "Tables", locals: LOCALS, members: "", rules: RULES };

const LOCALS: &str = "int y = x >> 3, i0 = x, i1 = y, i2 = 1, n = (x & 31) + 8, u = y & 3, w = y % 9 + (x & 1); \
    long l0 = x; float f0 = floats[n]; double d0 = doubles[n]; int[] a0 = ints, a1 = (y & 4) == 0 ? ints : others; \
    Object[] r0 = rows[y % 4]; Object any = things[x % 7]; \
    Node o0 = argument, o1 = (y & 24) == 0 ? null : kept, o2 = new Node[] {new Node[] {o0, kept}[u & 1], null, kept}[y % 3];";

#[rustfmt::skip]
const RULES: &[Rule] = &[
    rule('A', 2, &["a0", "a1"]),
    rule('O', 3, &["o0", "o1", "o2"]),
    // Limits and indices, which are mostly in bounds.
    rule('m', 8, &["n", "n", "n", "40", "(n - u)", "(a0.length - 9)", "(tick > 800 ? n + 10 : n)", "(tick % 97 == 96 ? 49 : n)"]),
    rule('x', 12, &[
        "$k", "$k", "$k", "$k + 1", "$k + u", "w + $k", "40 - $k", "n - $k + 2", "u", "n", "3", "$k + 8",
        "$k + u - 1", "$k * 2 & 31", "$I & 31", "($i) >>> 27", "$k & a0.length - 1", "($k + n) % 48",
    ]),
    rule('z', 8, &["$k", "$k", "$k", "$k + 1", "$k + u", "$k + w", "w + $k", "$k + 8"]),
    // What has lanes, as `int`, `long`, `float` and `double`.
    rule('V', 9, &[
        "$A[$z]", "$A[$z]", "bytes[$z]", "shorts[$z]", "chars[$z]", "$k", "x", "$n", "o0.a",
        "($V $+ $V)", "($V $+ $V)", "($V >> $n)", "($V $+ $n)", "Math.min($V, $V)", "Math.max($V, $n)", "($V $< $V ? $V : $V)",
    ]),
    rule('W', 3, &["longs[$z]", "(long) $A[$z]", "(long) x", "($W $+ $W)", "($W - $V)", "($W $+ $n)", "(long) $V"]),
    rule('F', 4, &["floats[$z]", "floats[$z]", "0.5f", "(float) u", "($F $* $F)", "($F $* $F)", "(float) $V", "(float) $D"]),
    rule('D', 4, &["doubles[$z]", "doubles[$z]", "(-0.0)", "(double) floats[$z]", "($D $* $D)", "($D $* $F)", "(double) $V", "Math.sqrt($D)"]),
    rule('v', 1, &[
        "$A[$z] = $V;", "$A[$z] += $V;", "longs[$z] = $W;", "floats[$z] = $F;", "doubles[$z] = $D;", "$I += $V;", "$I ^= $V;", "$I |= $V;",
        "l0 += $W;", "$I -= $V;", "d0 += $D;", "bytes[$z] = (byte) $V;", "$A[$z] = $I += $V;",
    ]),
    rule('*', 4, &["+", "-", "*", "/"]),
    rule('i', 8, &[
        "$I", "$k", "$n", "u", "$A[$x]", "$A[$x]", "o0.a", "bytes[$x]", "shorts[$x]", "chars[$x]", "grid[u][$x]", "grid[$k & 3][n]",
        "($i $+ $i)", "($i $+ $i)", "($i $+ $n)", "($i >> $n)", "($i / $q)", "($i % $q)", "($i % (n - 7))", "($i / (u - 4))", "(- $i)",
        "(($i & 255) $+ ($i >> 28))", "(int) $l", "(int) $h", "(int) $d", "(byte) $i", "(char) $i", "(short) $h", "($c ? $i : $i)",
        "Math.abs($i)", "Math.min($i, $i)", "Math.floorMod($i, $q)", "Math.round($h)", "Float.compare($h, $h)",
        "Integer.compareUnsigned($i, $i)", "Integer.reverseBytes($i)", "Integer.numberOfTrailingZeros($i)", "Long.signum($l)",
        "(o1 == null ? 0 : o1.a)", "(o2 != null ? o2.a + o2.c : $i)", "(any instanceof Node $e ? $E.a + $E.weigh($k) : 1)",
        "(any instanceof Heavy ? (int) ((Heavy) any).mass : 2)", "(any instanceof int[] $e ? $E[$x] : 3)",
        "(any instanceof byte[] ? ((byte[]) any)[u] : 4)", "(any instanceof CharSequence $e ? $E.length() : 5)",
        "(r0 instanceof String[] $e ? $E[u].length() : 6)", "(r0 instanceof Node[] $e ? $E[$x].a : 7)", "TEXT[u & 1].charAt($x)",
        "(int) WORDS.get(bytes, $k)", "(int) ELEMENTS.getAndAdd($A, $x, $I)", "java.util.Objects.checkIndex($x, 48)", "flag",
    ]),
    rule('l', 3, &[
        "l0", "longs[$x]", "(long) $I", "($l $+ $l)", "($l >> $i)", "($l / $q)", "($l % $q)", "($l $+ $n)", "(long) $i", "(long) $h",
        "(long) $d", "Math.max($l, $l)", "Math.abs($l)", "Math.multiplyHigh($l, $l)", "Long.rotateLeft($l, $i)", "($i & 0xffffffffL)",
        "($l / 1000000000039L)", "Double.doubleToLongBits($d)",
    ]),
    rule('h', 5, &[
        "f0", "floats[$x]", "(-0.0f)", "Float.NaN", "(float) $I", "($h $* $h)", "($h % $h)", "($h / 8)", "(- $h)", "(float) $d", "(float) $l",
        "Math.min($h, $h)", "Math.max($h, $h)", "Math.abs($h)", "($c ? $h : $h)",
    ]),
    rule('d', 5, &[
        "d0", "doubles[$x]", "0.0", "1e300", "(double) $I", "($d $* $d)", "($d $* $h)", "($d % 3)", "(- $d)", "(double) $l", "Math.floor($d)",
        "Math.ceil($d)", "Math.rint($d)", "Math.sqrt($d)", "Math.min($d, $d)", "Math.max($d, $d)", "($c ? $d : $d)",
    ]),
    rule('c', 9, &[
        "(x & 1) == 0", "$k $< u", "$k $< n", "u $< 1", "$O != null", "any instanceof Node", "flags[$x]", "$r", "($k & 3) != 0",
        "$i $< $i", "$i $< $n", "$l $< $l", "$h $< $h", "$d $< $d", "!($h $< $h)", "!($d $< 0)", "($c && $c)", "($c || $c)",
        "r0[$x] instanceof String", "r0[u] instanceof Node", "r0[u] instanceof Comparable", "$O == $O", "a0 == a1",
    ]),
    rule('t', 9, &[
        "$I += $i;", "$I = $i;", "$A[$x] = $i;", "$A[$x] += $i;", "l0 += $l;", "f0 = $h;", "d0 += $d;", "$v", "o0.a += $i;",
        "longs[$x] ^= $l;", "floats[$x] = $h;", "doubles[$x] = $d;", "bytes[$x] += $i;", "shorts[$x] = (short) $i;", "chars[$x]++;",
        "flags[$x] = $c;", "grid[u][$x] = $i;", "if ($r) r0[$x] = any;", "r0[$x] = r0[$x];", "if ($r) grid[u] = $A;", "kept.a = $i;",
        "if ($O != null) $I += $i;", "if (o2 != null) o2.a += $I;", "WORDS.set(bytes, $k, $I);", "ELEMENTS.setRelease($A, $x, $I);",
        "if ($c) $b", "if ($c) $b", "if ($c) $b else $b", "if ($c) $b else $b", "if ($c) $j;", "if ($c && $c) return $i;",
        "try $b catch (RuntimeException $e) { $I += $k; }", "synchronized (o0) $b",
        "switch ($i % 2000) { case -1: case 0: $t case 1: case 2: case 4: $t break; case 1000: $t break; default: $t }",
        "for (int $K = u; $k < 5; $k++) $B", "for (int $K = u; $k > 0; $k--) $B",
        "for (int $e = u; ; $E--) { if ($E > 1) { $I += $A[$k]; } else { if ($k >= n + 6) return $I; if ($E < 0) break; } }",
    ]),
    rule('s', 1, &[
        "$t", "for (int $K = 0; $k < $m; $k++) $B", "for (int $K = 0; $k < $m; $k++) $B", "for (int $K = u; $k <= $m; $k += 2) $B",
        "for (int $K = $m; $k >= 0; $k--) $B", "for (int $K = $m; $k > u; $k -= 3) $B", "for (int $K = 0; $m > $k; $k += u + 1) $B",
        "for (int $K = u; $k != n; $k++) $B", "for (int $K = w - 1; $k < $m; $k++) $B",
        "for (int $K = 0; ($k & 63) != 45; $k++) { $t if ($k >= $m) break; $t$}",
        "for (int $K = 0; $k < $m; $k++) { $v$}", "for (int $K = u; $k < $m; $k++) { $v $v$}", "for (int $K = w; $k < 40; $k++) { $v $v $v$}",
        "for (int $K = Integer.MAX_VALUE - n; $k < Integer.MAX_VALUE - u && $k > 0; $k += w + 1) { $I += $A[$k - (Integer.MAX_VALUE - 40)];$}",
        "for (int $K = Integer.MIN_VALUE + n; $k >= Integer.MIN_VALUE + u; $k -= 2) { $A[$k + Integer.MIN_VALUE] += $I;$}",
        "for (int $K = -n; $k < u; $k++) { $A[$k + n] += $k;$}", "for (long $e = x; $E < (long) x + n; $E++) l0 += longs[(int) ($E - x)];",
        "for (int $e : $A) $I = $I * 3 + $E;", "try { $s } catch (RuntimeException $e) { $I++; }", "try { $s $s } catch (RuntimeException $e) { $I++; }",
        "System.arraycopy($A, u, $A, w, n); $I += $A[5];", "System.arraycopy(chars, w, chars, u, 7);", "System.arraycopy(rows[u], 1, r0, 0, u);",
        "java.util.Arrays.fill(shorts, u, w + 2, (short) $i);", "java.util.Arrays.fill(longs, w, n, $l);",
        "note(l0 + Float.floatToIntBits(f0) + Double.doubleToLongBits(d0));",
    ]),
    rule('b', 1, &["{ $t }", "{ $t $t }"]),
    rule('B', 1, &["{ $t$}", "{ $t $t$}", "{ $t $t $t$}"]),
    rule('R', 1, &["i0 + 3 * i1 + 5 * i2 + Long.hashCode(l0) + Float.hashCode(f0) + Double.hashCode(d0) + o0.a"]),
];
