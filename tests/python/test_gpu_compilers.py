"""How scripts/gpu-compilers reads assembly. No driver is needed."""

import pytest

from gpu_compilers.assembly import ADRENO, RDNA, VALHALL, count
from gpu_compilers.flow import hot_loop, interior_path, useful_rdna_dots

FMA = "FMA.f32 r4, ^r0, r1, ^r4"
ADD = "IADD_IMM.i32 r2, ^r2, #0x1"
STORE = "STORE.i128.slot0 @r4:r5:r6:r7, ^r8, offset:0"


def jump(offset):
    return f"BRANCHZ.eq.reconverge 0x0, offset:{offset}"


def branch(offset):
    return f"BRANCHZ.eq.reconverge ^r3.h0, offset:{offset}"


def valhall(*lines):
    return VALHALL.parse("".join(f"   {line}\n\n" for line in (*lines, "NOP.end ")))


def loop(*body):
    """Tested at the top, as Mesa compiles them."""
    return [branch(len(body) + 1), *body, jump(-len(body) - 2)]


def names(code):
    return [each.name for each in code]


def test_valhall_branches_count_from_the_next_instruction():
    code = valhall(ADD, *loop("LD_BUFFER.i128.slot1.wait1 @r0:r1:r2:r3, ^r2, r9", FMA), STORE)
    assert names(hot_loop(code, VALHALL)) == ["BRANCHZ.eq", "LD_BUFFER.i128", "FMA.f32", "BRANCHZ.eq"]
    assert [each.target for each in code] == [None, 5, None, None, 1, None, None]
    assert [each.continues for each in code] == [True, True, True, True, False, True, False]


def test_the_hot_loop_is_neither_the_remainder_nor_the_loop_around_both():
    code = valhall(*loop(FMA, *loop(FMA, FMA, ADD), *loop(FMA)))
    assert names(hot_loop(code, VALHALL))[1:-1] == ["FMA.f32", "FMA.f32", "IADD_IMM.i32"]


def test_code_without_a_multiplying_loop_is_refused():
    with pytest.raises(ValueError, match="no loop"):
        hot_loop(valhall(FMA, *loop(ADD)), VALHALL)


def test_adreno_counts_issue_slots():
    code = ADRENO.parse(
        """; num_ubos: 0
        rcp r0.x, r0.x
        l1:
        (ss)(nop2) cmps.s.ne p0.z, r0.x, 0
        br p0.z, #l6
        :3:0003:0005[63800302x_00008001x] (sy)(rpt3)mad.f32 r1.x, r2.x, (r)r3.x, (r)r1.x
        madsh.m16 r0.y, c1.x, r0.y, r0.z
        jump #l1
        l6:
        (jp)end
        """
    )
    hot = hot_loop(code, ADRENO)
    assert names(hot) == ["cmps.s.ne", "nop", "nop", "br", *["mad.f32"] * 4, "madsh.m16", "jump"]
    assert (count(ADRENO.multiply_add, hot), count(ADRENO.reciprocal, hot)) == (4, 0)
    assert count(ADRENO.reciprocal, code) == 1


def test_rdna_dots_with_a_constant_are_not_useful():
    code = RDNA.parse(
        "BB0:\n"
        "\tv_mov_b32_e32 v9, 0x1010101                ; 7e1202ff 01010101\n"
        "BB2:\n"
        "\ts_cbranch_scc1 BB5                         ; bf850009\n"
        "\tbuffer_load_dwordx4 v[0:3], v8, s[4:7], 0 offen ; e0381000 80010008\n"
        "\tv_rcp_f32_e32 v12, v12                     ; 7e18550c\n"
        "\tv_dot4c_i32_i8_e32 v4, v0, v3              ; 1a080700\n"
        "\tv_dot4c_i32_i8_e32 v5, v9, v1              ; 1a0a0309\n"
        "\tv_dot4_i32_i8 v6, v2, 0x80808080, v6       ; cc164006 1c19ff02 80808080\n"
        "\ts_branch BB2                               ; bf82fff6\n"
        "BB5:\n"
        "\ts_endpgm                                   ; bf810000\n"
    )
    hot = hot_loop(code, RDNA)
    assert (len(hot), count(RDNA.multiply_add, hot), count(RDNA.reciprocal, hot)) == (7, 3, 1)
    assert useful_rdna_dots(hot) == 1


def path_length(*lines):
    """For a window of three lines, with two multiply-adds in each, and one vector."""
    return len(interior_path(valhall(*lines), 2, 3, 128))


def test_an_interior_item_takes_neither_the_early_exit_nor_the_border_code():
    border, interior = [ADD, FMA] * 6, [FMA] * 6
    body = [branch(len(border) + 1), *border, jump(len(interior)), *interior, STORE]
    assert path_length(branch(len(body)), *body) == 2 + 6 + 2


def test_an_interior_item_goes_round_the_loop_over_lines():
    assert path_length(*loop(ADD, FMA, FMA), STORE) == 3 * 5 + 1 + 2
    # The inner loop makes one trip in each of the outer loop's three.
    assert path_length(*loop(ADD, ADD, *loop(FMA, FMA)), STORE) == 3 * (4 + 5) + 1 + 2


def test_an_item_that_stores_too_little_is_refused():
    with pytest.raises(ValueError, match="stores 128 bits"):
        path_length(*[FMA] * 6, STORE.replace("i128", "i32"))
