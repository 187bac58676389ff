package machine

import "testing"

// The expected values are worked out from the semantics in the PTX ISA.

func expectAll(t *testing.T, table map[string]uint64) {
	t.Helper()
	for snippet, want := range table {
		expect(t, snippet, func(int) uint64 { return want })
	}
}

func TestIntegerInstructions(t *testing.T) {
	expectAll(t, map[string]uint64{
		"add.u32 d, 0xffffffff, 2":                      1,
		"add.sat.s32 d, 0x7ffffffe, 5":                  0x7fffffff,
		"sub.sat.s32 d, -0x7fffffff, 5":                 0x80000000,
		"mul.hi.s32 d, -2, 3":                           0xffffffff,
		"mul.hi.u32 d, -2, 3":                           2,
		"mul.hi.s64 q, -0x100000000, 0x300000000":       0xfffffffffffffffd,
		"mul.wide.s16 d, -2, 3":                         0xfffffffa,
		"mad.wide.u32 q, -1, 2, 3":                      0x200000001,
		"mad.hi.sat.s32 d, 0x40000000, 8, 0x7ffffffe":   0x7fffffff,
		"mul24.lo.s32 d, 0x1ffffff, 3":                  0xfffffffd,
		"mul24.hi.u32 d, 0x800000, 0x100":               0x8000,
		"div.s32 d, -7, 2":                              0xfffffffd,
		"rem.s32 d, -7, 2":                              0xffffffff,
		"abs.s32 d, 0x80000000":                         0x80000000,
		"min.u32 d, -1, 4":                              4,
		"sad.s32 d, -3, 4, 10":                          17,
		"dp4a.s32.u32 d, 0xff020304, 0xff010101, 1000":  1000 - 255 + 9,
		"dp2a.hi.s32.s32 d, 0xffff0002, 0x03fe0000, 10": 10 - 4 - 3,
		"set.lo.u32.u32 d, 1, -1":                       0xffffffff,
		"slct.u32.s32 d, 1, 2, 0":                       1,

		"add.cc.u32 %r0, -1, 1; addc.cc.u32 %r0, -1, 0; addc.u32 d, 5, 0": 6,
		"sub.cc.u32 %r0, 0, 1; subc.cc.u32 %r0, 0, 0; subc.u32 d, 5, 0":   4,
		"mad.lo.cc.u32 %r0, -1, -1, -1; madc.hi.u32 d, -1, -1, 0":         0xffffffff,

		"vadd4.u32.u32.u32.sat d, 0xf0010203, 0x20010101, 0":     0xff020304,
		"vsub2.s32.s32.s32.sat d, 0x80000005, 0x00010007, 0":     0x8000fffe,
		"vavrg4.s32.s32.s32 d, 0xfd000003, 0, 0":                 0xfe000002,
		"vabsdiff4.u32.u32.u32.add d, 0x01020304, 0x04030201, 1": 9,
		"vset4.s32.s32.lt d, 0xff000100, 0x00010000, 0":          0x01010000,
	})
}

func TestBitInstructions(t *testing.T) {
	expectAll(t, map[string]uint64{
		"shl.b32 d, 1, 32":                                     0,
		"shl.b16 h, 1, 0x10001":                                0,
		"shr.u64 q, -1, 64":                                    0,
		"shr.s32 d, -8, 200":                                   0xffffffff,
		"add.u32 %r0, lane, 32; shl.b32 d, 1, %r0":             0,
		"add.u32 %r0, lane, 60; shr.s32 d, -8, %r0":            0xffffffff,
		"shf.l.wrap.b32 d, 0xab000000, 0x12345678, 40":         0x345678ab,
		"shf.r.clamp.b32 d, 1, 2, 40":                          2,
		"bfe.s32 d, 0x00000a00, 8, 4":                          0xfffffffa,
		"bfe.s32 d, 0x80000000, 40, 4":                         0xffffffff,
		"bfe.s32 d, -1, 4, 0":                                  0,
		"bfe.u32 d, 0xf0000000, 28, 0x108":                     0xf,
		"bfi.b32 d, 0xabc, 0x11111111, 24, 12":                 0xbc111111,
		"bfind.s32 d, -5":                                      2,
		"bfind.shiftamt.u64 d, 1":                              63,
		"bfind.u32 d, 0":                                       0xffffffff,
		"fns.b32 d, 0xaaaaaaaa, 2, -1":                         1,
		"fns.b32 d, 0xaaaaaaaa, 3, 3":                          7,
		"fns.b32 d, 0xaaaaaaaa, 2, 0":                          0xffffffff,
		"bmsk.clamp.b32 d, 4, 40":                              0xfffffff0,
		"bmsk.wrap.b32 d, 33, 2":                               6,
		"szext.clamp.s32 d, 0x1c, 3":                           0xfffffffc,
		"szext.wrap.u32 d, -1, 32":                             0,
		"clz.b64 d, 1":                                         63,
		"popc.b64 d, -1":                                       64,
		"brev.b32 d, 6":                                        0x60000000,
		"prmt.b32 d, 0x33221180, 0x77665544, 0x8705":           0xff778055,
		"prmt.b32.f4e d, 0x33221100, 0x77665544, 1":            0x44332211,
		"prmt.b32.b4e d, 0x33221100, 0x77665544, 1":            0x66770011,
		"lop3.b32 d, 0xf0f0f0f0, 0xcccccccc, 0xaaaaaaaa, 0x1b": 0x1b1b1b1b,
	})
}

func TestFloatInstructions(t *testing.T) {
	expectAll(t, map[string]uint64{
		"add.rn.f32 d, 0f3F800000, 0f33800000":                                 0x3f800000, // a tie goes to even
		"add.rp.f32 d, 0f3F800000, 0f00800000":                                 0x3f800001,
		"sub.rz.f32 d, 0f3F800000, 0f00800000":                                 0x3f7fffff,
		"sub.rm.f32 d, 0f3F800000, 0f3F800000":                                 0x80000000,
		"add.rm.f32 d, 0f00000000, 0f00000000":                                 0,
		"div.rm.f32 d, 0fBF800000, 0f40400000":                                 0xbeaaaaab,
		"rcp.rz.f32 d, 0f40400000":                                             0x3eaaaaaa,
		"sqrt.rp.f32 d, 0f40000000":                                            0x3fb504f4,
		"mul.rz.f32 d, 0f7F000000, 0f7F000000":                                 0x7f7fffff,
		"mov.b16 h, 0x3c01; sub.rn.f32.f16 d, h, 0f3F800000; mov.b16 h, 0":     0x3a800000,
		"mov.b16 h, 0x3f81; fma.rn.f32.bf16 d, h, h, 0fBF800000; mov.b16 h, 0": 0x3c808000,
		"fma.rn.f32 d, 0f3F800001, 0f3F800001, 0fBF800002":                     0x28800000, // 2^-46 survives
		"add.sat.f32 d, 0f3F800000, 0f3F800000":                                0x3f800000,
		"add.sat.f32 d, 0f7FFFFFFF, 0f3F800000":                                0,
		"max.f32 d, 0f7FFFFFFF, 0fBF800000":                                    0xbf800000,
		"max.NaN.f32 d, 0f7FFFFFFF, 0fBF800000":                                0x7fffffff,
		"copysign.f32 d, 0f80000000, 0f40000000":                               0xc0000000,
		"setp.ne.f32 p, 0f7FFFFFFF, 0f00000000":                                0,
		"setp.geu.f32 p, 0f7FFFFFFF, 0f00000000":                               1,
		"testp.finite.f32 p, 0fFF800000":                                       0,

		"mov.b32 %r0, 0x4000bc00; fma.rn.relu.f16x2 d, %r0, %r0, %r0": 0x46000000,
		"mov.b32 %r0, 0x4000bf80; neg.bf16x2 d, %r0":                  0xc0003f80,
		"mov.b32 %r0, 0x4000bc00; set.gt.f16x2.f16x2 d, %r0, d":       0x3c000000,
		"mov.b32 %r0, 0x4000bc00; set.lt.u32.f16x2 d, %r0, d":         0x0000ffff,
		"mov.b32 %r0, 0x4000bc00; setp.gt.f16x2 %p0|p, %r0, d":        1,
	})
}

func TestConversions(t *testing.T) {
	expectAll(t, map[string]uint64{
		"cvt.rni.s32.f32 d, 0f40200000":              2, // 2.5
		"cvt.rmi.s32.f32 d, 0fBE800000":              0xffffffff,
		"cvt.rzi.s32.f32 d, 0f4F800000":              0x7fffffff,
		"cvt.rzi.u32.f32 d, 0fC0000000":              0,
		"cvt.rzi.s8.f32 d, 0fC3800000":               0xffffff80,
		"cvt.rzi.s32.f32 d, 0f7FFFFFFF":              0,
		"cvt.rzi.s64.f32 q, 0f7FFFFFFF":              1 << 63,
		"cvt.rzi.u32.f64 d, 0d7FFFFFFFFFFFFFFF":      1 << 31,
		"cvt.rn.f32.s32 d, 16777219":                 0x4b800002,
		"cvt.rz.f32.s32 d, 16777219":                 0x4b800001,
		"cvt.rm.f32.u64 d, -1":                       0x5f7fffff,
		"cvt.rn.f16.f32 h, 0f477FF000":               0x7c00, // 65520
		"cvt.rz.f16.f32 h, 0f477FF000":               0x7bff,
		"cvt.rn.satfinite.f16.f32 h, 0fFF800000":     0xfbff,
		"cvt.rn.bf16.f32 h, 0f3F818000":              0x3f82,
		"cvt.rn.f16x2.f32 d, 0f3F800000, 0f40000000": 0x3c004000,
		"cvt.rna.tf32.f32 d, 0f3F801000":             0x3f802000,
		"cvt.sat.u8.s32 d, -5":                       0,
		"cvt.sat.s16.u32 h, -1":                      0x7fff,
		"cvt.u64.s8 q, 0x80":                         0xffffffffffffff80,
		"cvt.pack.sat.s16.s32 d, 70000, -70000":      0x7fff8000,
		"cvt.pack.sat.u8.s32.b32 d, 300, 7, 0x1234":  0x1234ff07,
	})
}
