"""Input that is past a limit, or that expands, is refused in little time and memory."""

import gzip
import io
import json
import os
import resource
import struct
import sys
import unittest
import zipfile
import zlib

import numpy as np
from command import CommandTest

# Each case takes under a second. The kernel counts only what the process itself has used.
CAPS = {resource.RLIMIT_CPU: 4, resource.RLIMIT_AS: 10**9, resource.RLIMIT_CORE: 0}
PIECE = 1 << 22


def apply_caps():
    for kind, most in CAPS.items():
        resource.setrlimit(kind, (most, most))


@unittest.skipIf(sys.platform != "linux", "only Linux caps the address space")
@unittest.skipIf("RAFTER_SANITIZE" in os.environ, "the sanitizers need terabytes of addresses")
class Capped(CommandTest):
    def start(self, *arguments, **options):
        self.environment["RAFTER_DEVICE"] = "check"
        return super().start(*arguments, preexec_fn=apply_caps, **options)


def doubling(first, step, count=40):
    return first + "".join(step.format(old=i, new=i + 1) for i in range(count))


def doubled(text):
    return doubling(f"#define m0 {text}\n", "#define m{new} m{old} m{old}\n") + "m40\n"


STRUCTS = doubling(
    "typedef struct { char a; } t0;", "typedef struct {{ t{old} a, b; }} t{new};", 29
)
LONG_STRING = '"' + "a" * 10**6 + '"'


class Source(Capped):
    def assert_refused(self, limit, **cases):
        for name, text in cases.items():
            with self.subTest(name):
                self.write("in.c", text)
                self.assert_fails(1, f"limit of {limit}", "inspect", "in.c", "f", "--stage", "ir")

    def test_macros_and_includes(self):
        eightfold = "#define s(x) #x\n#define t(x) s(x)\n#define a(x) x x x x x x x x\n"
        self.assert_refused(
            "4 MiB",
            length=" " * (PIECE + 1),
            tokens=doubled("1"),
            nothing=doubled(""),
            long_token=doubled("a" * 10**6),
            empty_arguments="#define e(x)" + " x" * 10**4 + "\n" + doubled("e()"),
            quotation=f"{eightfold}t(a(a(a(a(a({LONG_STRING}))))))",
            pragmas='#define P _Pragma("omp' + " a" * 10**5 + '")\n' + "P " * 10**4,
            large_cycle="1," * 10**6 + '\n#include "in.c"\n',
        )

    def test_nesting(self):
        self.assert_refused(
            "256",
            cycle='#include "in.c"\n',
            brackets="int f(int n) { return " + "(" * 10**5 + "n" + ")" * 10**5 + "; }",
        )

    def test_inlining_and_structs_of_structs(self):
        calls = doubling(
            "int f0(int n) { int a[128] = {0}; a[n] = 1; return a[n / 2]; }",
            "int f{new}(int n) {{ return f{old}(f{old}(n)); }}",
        )
        self.assert_refused(
            "250000 operations",
            calls=calls + "int f(int n) { return f40(n); }",
            argument=STRUCTS + "void f(t29 *p) {}",
            cast=STRUCTS + "void f(char *p) { t29 *q = (t29 *)p; }",
            scratch=STRUCTS + "void f(int n) { t29 *p = malloc(n); struct s {} *q = (void *)p; }",
            tables="int f(int n) {" + "{ static const int a[1 << 23]; n = a[n]; }" * 99 + "}",
        )

    def test_the_longest_source_that_is_one_function(self):
        def filled(piece):
            return "int f(int x, int *a) {" + piece * (PIECE // len(piece) - 9) + "}"

        def numbered(piece, count=50000):
            return "".join(piece.format(i) for i in range(count))

        self.assert_refused(
            "250000 operations",
            statements=filled("a[1]+=a[0];"),
            blocks=filled("{int b[1+1];x++;}"),
            members=f"struct s {{{numbered('int m{};')}}};"
            f"void f(int x) {{ struct s t; {numbered('t.m{}=x++;')} }}",
            variables=f"{numbered('int v{};')} void f(void) {{ {numbered('v{}++;')} }}",
        )

    def test_a_table_in_a_function_is_no_operations(self):
        table = "static const char a[] = {" + "-1," * 260000 + "};"
        self.write("in.c", f"int f(int n) {{ {table} return a[n]; }}")
        self.assertIn("a scalar function", self.rafter("inspect", "in.c", "f", "--stage", "ir"))

    def test_arrays(self):
        loop = 'void f(int *x) { _Pragma("omp parallel for") for (int i = 0; i < 9; i++) {%s} }'
        self.assert_refused("256 KiB", local=loop % "int a[1 << 27] = {0}; x[i] = a[i];")
        table = "static const int a[] = {[%d] = 1}; int f(int n) { return a[n]; }"
        self.assert_refused("32 MiB", table=table % 2e8)
        self.assert_refused("1 GiB", type=table % 2e9)
        self.assert_refused("8", rank="void f(int a" + "[1]" * 9 + ") {}")

    def test_one_line_may_have_any_number_of_errors_in_what_is_not_called(self):
        self.write("in.c", " " * 3 * 10**6 + "1;" * 10**4 + "int f(void) { return 1; }")
        self.assertIn("a scalar function", self.rafter("inspect", "in.c", "f", "--stage", "ir"))

    def test_operands(self):
        np.save(self.folder / "x.npy", 1.0)
        names = [f"x{i}" for i in range(33)]
        self.assert_fails(1, "at most 32", "eval", "+".join(names), *(f"{n}=x.npy" for n in names))
        self.assert_fails(1, "limit of 256", "eval", "sum(" * 300 + "1" + ")" * 300)


def npy_header(*shape, descr="|u1"):
    out = io.BytesIO()
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_2_0(out, header)
    return out.getvalue()


def safetensors_header(*shape):
    tensor = {"dtype": "U8", "shape": shape, "data_offsets": [0, int(np.prod(shape))]}
    text = json.dumps({"x": tensor}).encode()
    return struct.pack("<Q", len(text)) + text


def idx_header(*shape):
    return struct.pack(f">HBB{len(shape)}I", 0, 8, len(shape), *shape)


HEADERS = {"npy": npy_header, "safetensors": safetensors_header, "idx": idx_header}


def gzipped(head, pieces, filler=b"\0"):
    return gzip.compress(head) + gzip.compress(filler * (PIECE // len(filler))) * pieces


def npz_of(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.npy", content)
    return out.getvalue()


class Files(Capped):
    def assert_refused(self, name, content, pattern):
        with self.subTest(name, pattern=pattern):
            (self.folder / name).write_bytes(content)
            self.assert_fails(1, pattern, "eval", "x", f"x={name}")

    def test_rank_size_and_header(self):
        for extension, header in HEADERS.items():
            self.assert_refused(f"a.{extension}", header(*[1] * 9), "limit of 8")
            self.assert_refused(f"a.{extension}", header(*[2**31] * 3), r"limit of 2\^62")
            self.assert_refused(f"a.{extension}", header(2**20, 2**20), "truncated")
        length = struct.pack("<I", 10**8 + 1)
        self.assert_refused("a.npy", b"\x93NUMPY\2\0" + length, "limit of 100 MB")
        self.assert_refused("a.safetensors", length + b"\0\0\0\0{", "limit of 100 MB")

    def test_a_few_bytes_of_matrix_market(self):
        banner = "%%MatrixMarket matrix coordinate real general\n"
        self.assert_refused("a.mtx", f"{banner}{2**40} {2**40} 0".encode(), r"limit of 2\^62")
        self.assert_refused("a.mtx", f"{banner}9 9 {2**40}".encode(), "truncated")
        self.assert_refused("a.mtx", f"{banner}{2**20} {2**20} 1\n1 1 1".encode(), "no room")

    def test_gzip_that_holds_more_than_it_declares(self):
        for extension, header in HEADERS.items():
            self.assert_refused(f"a.{extension}.gz", gzipped(header(4), 500), "more than the")

    def test_gzip_that_declares_more_than_it_or_memory_can_hold(self):
        self.assert_refused("a.npy.gz", gzipped(npy_header(2**40), 500), "limit of 1032 times")
        self.assert_refused("a.npy.gz", gzipped(npy_header(500 * PIECE), 500), "fit in memory")

    def test_gzip_that_declares_nothing_and_exceeds_memory(self):
        self.assert_refused("a.csv.gz", gzipped(b"", 1500, b"0\n"), "fit in memory")

    def test_gzip_that_declares_nothing_may_pack_very_well(self):
        (self.folder / "a.txt.gz").write_bytes(gzipped(b"#", 30, b"--") + gzip.compress(b"\n7\n"))
        self.assertEqual(self.rafter("eval", "x", "x=a.txt.gz"), "7.0\n")

    def test_gzip_may_hold_all_that_it_declares(self):
        count = 25 * PIECE
        content = gzipped(npy_header(1, count + 1), 25) + gzip.compress(b"\7")
        (self.folder / "a.npy.gz").write_bytes(content)
        self.assertEqual(self.rafter("eval", "x", f"x=a.npy.gz:{count}"), "7\n")

    def test_labels_that_pack_into_nothing(self):
        codes, count = npy_header(0, descr="<i4"), 30 * 10**6
        labels = npy_header(count, descr="|S1") + bytes(count)
        self.assert_refused("a.npz", npz_of({"x": codes, "x.labels": labels}), "given twice")
        labels = npy_header(1, descr=f"|S{4 * count}") + bytes(4 * count)
        self.assert_refused("a.npz", npz_of({"x": codes, "x.labels": labels}), "limit of 100 MB")

    def test_members_that_share_their_bytes(self):
        whole = npz_of({"a": npy_header(PIECE) + bytes(PIECE)})
        start, end = whole.index(b"PK\1\2"), whole.index(b"PK\5\6")
        entries = b"".join(
            whole[start:end].replace(b"a.npy", bytes([name]) + b".npy") for name in b"abcd"
        )
        last = struct.pack("<4sIHHIIH", b"PK\5\6", 0, 4, 4, len(entries), start, 0)
        self.assert_refused("a.npz", whole[:start] + entries + last, "overlap")

    def test_an_image_takes_memory_only_for_the_rows_that_it_has(self):
        def chunk(body):
            return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

        header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 1, 5 * 10**8, 8, 0, 0, 0, 0))
        image = b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + zlib.compress(bytes(9)))
        self.assert_refused("a.png", image, "more than .* bytes can hold")
        self.assert_refused("a.png", image + bytes(10**6), "bad PNG")
