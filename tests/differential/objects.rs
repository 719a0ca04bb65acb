//! Programs that make, merge, lock and lose objects, for escape analysis and deoptimization.

use crate::grammar::{Grammar, Rule, rule};

pub const OBJECTS: Grammar = Grammar { fixture: "Fixture", locals: LOCALS, members: MAKE, rules: RULES };

const LOCALS: &str = "int y = x >> 3, i0 = x, i1 = y, i2 = 1; long l0 = x; double d0 = y; Integer b0 = 0; \
    Node o0 = new Node(x), o1 = argument, o2 = new Node(2, o0); Pair p0 = Pair.EMPTY, p1 = new Pair(y, o0); \
    int[] a0 = new int[4], a1 = {x, y, 3, 4, 5}; Object[] r0 = new Object[4];";
/// A recursive method, so that some of its calls are not inlined, which mostly returns a new object.
const MAKE: &str = "static Node make(int x, Node argument) { return make(x, argument, 2); }\n\
    static Node make(int x, Node o1, int depth) {\n\
    if (depth == 0) return $r ? null : $r ? o1 : $r ? new Heavy(x) : new Node(x, o1);\n\
    Node inner = make(x + tick, o1, depth - 1); if (inner == null) return new Node(depth);\n\
    Node made = new Node(inner.a $+ $n, inner.next); made.c = (byte) inner.weigh(x); made.b = inner.b - x;\n\
    if ($r && $r) kept = made; return $r ? inner : made; }\n";

#[rustfmt::skip]
const RULES: &[Rule] = &[
    rule('O', 3, &["o0", "o1", "o2"]),
    rule('P', 2, &["p0", "p1"]),
    rule('A', 2, &["a0", "a1"]),
    rule('x', 6, &["$k", "$k", "0", "1", "($I & 1)", "($k & 3)", "($k + 1)", "($k - 1)", "($i & 3)", "($I % 3)"]),
    rule('i', 6, &[
        "$I", "$I", "$n", "$k", "x", "$O.a", "($i $+ $i)", "($i $+ $i)", "($i $+ $n)", "($i >> $n)", "($i / $q)", "($i % $q)",
        "($i / ($i & 63))", "(int) $l", "(byte) $i", "(char) $i", "(short) $i", "(int) $d", "($c ? $i : $i)", "$o.a", "$O.c",
        "$P.value", "$p.value", "$A[$x]", "$a.length", "table[$x]", "(b0 + 0)", "$o.weigh($i)", "$O.bump($i)", "$O.divide($i & 31)",
        "Math.max($i, $i)", "Math.min($i, $n)", "Math.abs($i)", "Integer.bitCount($i)", "Long.numberOfLeadingZeros($l)",
        "Integer.rotateLeft($i, $i)", "Long.compare($l, $l)", "total($i, $i, $i)", "apply(v -> v * x + y, $i)", "$f($i, $o)",
        "$f($i, $O)", "new Span($i, $l).hashCode()", "(\"k\" + $i).length()", "\"seven..\".charAt($x)", "flag",
        "split($i, 2).value", "ends($i, 2)[$x & 1]", "pick($i, 2).a", "$g($i, $O).a", "$g($i, $o).weigh($I)", "peek($g($I, $O), 2)", "peek($o, $i & 3)", "peek($O, 3)", "scan($a, 3)",
    ]),
    rule('l', 3, &[
        "l0", "$O.b", "(long) $I", "($l $+ $l)", "($l >> $i)", "($l / $q)", "($l % $q)", "($l * 0x9E3779B97F4A7C15L)", "(long) $i",
        "(long) $d", "($c ? $l : $l)",
    ]),
    rule('d', 3, &["d0", "0.5", "(double) $I", "($d + $d)", "($d * $d)", "($d / 4)", "($d / $i)", "Math.sqrt($d)", "(float) $l", "(- $d)"]),
    rule('c', 5, &[
        "(x & 1) == 0", "(x & 12) != 0", "$I $< $I", "$r", "$O == $O", "$i $< $i", "$i $< $n", "$l $< $l", "$d $< $d", "!($c)",
        "($c && $c)", "($c || $c)", "$o == null", "$O.next != null", "(Node) $o instanceof Heavy", "$y instanceof Node", "$y == $y",
        "$P == Pair.EMPTY", "$P == $P", "Thread.holdsLock($O)",
    ]),
    rule('o', 5, &[
        "$O", "$O", "new Node($I)", "new Node($I, $O)", "new Heavy($I)", "new Leaky($i)", "new Node($i, $o)", "($c ? $o : $o)",
        "($r ? null : $o)", "($O.next != null ? $O : $o)", "kept", "new Heavy($i).copy()", "($r ? $O.next : $O)",
        "($r ? (Node) $y : $O)", "$g($I, $O)",
    ]),
    rule('p', 3, &["$P", "Pair.EMPTY", "Pair.of($I)", "new Pair($i, $o)", "$p.plus($i)", "($c ? $p : $p)"]),
    rule('a', 3, &[
        "$A", "new int[4]", "new int[] {$I, 2, $I, 4, 5}", "new int[($i & 7) + 4]", "$A.clone()", "table", "($c ? $a : $a)",
        "java.util.Arrays.copyOf($A, 6)", "new int[$r ? -1 : 16]",
    ]),
    rule('y', 4, &["(Object) $O", "(Object) $P", "$O.any", "r0[0]", "(Object) $o", "(Object) $a", "r0[$x]", "(Object) (Integer) ($i & 63)"]),
    rule('s', 6, &[
        "$I = $i;", "$I += $i;", "$O = $o;", "$O.a = $i;", "$P = $p;", "note($i);", "l0 = $l;", "d0 = $d;", "$O.b += $l;",
        "$O.c += $i;", "$O.next = $o;", "$O.next = $O;", "$O.any = $y;", "$A = $a;", "$A[$x] = $i;", "$A[$x]++;", "table[$x] += $i;",
        "r0[$x] = $y;", "r0 = $r ? new Node[4] : new Object[] {$y, $y, null, $O};", "b0 = (int) $i;", "b0 = $c ? b0 : (Integer) (int) $i;",
        "{ Node $e = $g($i, $O); if ($E != null) { $E.a += $I; $I = $E.a + $E.c + ($E.next == $O ? 1 : 0); } }",
        "{ Node $e = $c ? new Node($I) : $O; $E.next = $O; $E.any = $P; $I += peek($E, 2); }",
        "flag = $i;", "if ($r) kept = $O;", "if ($c) sink = $y;", "if ($r) note(digest($y, 3));", "note(digest(sink, 2));",
        "java.util.Arrays.fill($A, $i);", "java.util.Arrays.fill($A, $x, 3, $I);",
        "System.arraycopy($A, $x, $A, $x, $x);", "System.arraycopy($A, 0, $A, 1, 2);", "{ Node t = o0; o0 = o1; o1 = t; }",
        "if ($c) $b", "if ($c) $b else $b", "if ($c) $b else $b", "if ($r) $b", "synchronized ($O) $b", "synchronized (new Object()) $b",
        "synchronized (o1) { $I += o1.bump($i) + o1.bump(1); $s }",
        "try $b catch (RuntimeException $e) { note($E.getClass().getName().length()); $s }", "try $b finally { $I++; }",
        "try $b catch (Signal $e) { $I = $E.code; }", "if ($r) throw new Signal($i);", "if ($r) return $i;", "if ($c) $j;",
        "switch ($i & 7) { case 0: $s case 1: case 5: $s break; case 3: $s break; default: $s }",
        "for (int $K = 0; $k < 3; $k++) $B", "for (int $K = 0; $k < a0.length && $k < 12; $k++) $B",
        "for (int $K = 0; $k < (x & 7); $k++) $B", "for (int $K = y & 7; $k >= 0; $k--) $B",
        "for (int $K = 1; $k <= (tick & 15); $k += 3) $B", "for (int $K = 0; $k < 20; $k += (y & 3) + 1) { table[$k + (x & 3)] += $i; $s$}",
        "{ o2 = null; for (int $K = 0; $k < (x & 7); $k++) { if (o2 == null || $c) o2 = new Node($k); $s$} if (o2 == null) o2 = o0; }",
        "for (int $K = 0; $k < (y & 7); $k++) { if ($c) $P = Pair.of($i); b0 += $P.value & 255; $s$}",
        "for (int $K = Integer.MAX_VALUE - 4; $k > 0; $k++) $B", "for (int $K : new int[] {1, 0, 2}) $B",
    ]),
    rule('R', 1, &["$i + $i"]),
    rule('b', 1, &["{ $s }", "{ $s $s }", "{ $s $s $s }"]),
    rule('B', 1, &["{ $s$}", "{ $s $s$}", "{ $s $s $s$}"]),
];
