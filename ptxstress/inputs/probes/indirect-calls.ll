; Forty calls through function pointers. Each needs its own .callprototype, and neighbours differ
; in signature, so a prototype that is misnumbered is either unknown or of the wrong shape.
target triple = "nvptx64-nvidia-cuda"

define void @indirect_calls(float (float)* %unary, float (float, i32)* %indexed,
                            float (float, float, float)* %ternary, float (i64, float)* %wide,
                            void (float*, float)* %sink, float* %out, float %v0) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %slot = getelementptr float, float* %out, i32 %tid

  %v1 = call float %unary(float %v0)
  %v2 = call float %indexed(float %v1, i32 0)
  %v3 = call float %ternary(float %v0, float %v1, float %v2)
  %v4 = call float %wide(i64 0, float %v3)
  call void %sink(float* %slot, float %v4)

  %v5 = call float %unary(float %v4)
  %v6 = call float %indexed(float %v5, i32 1)
  %v7 = call float %ternary(float %v4, float %v5, float %v6)
  %v8 = call float %wide(i64 1, float %v7)
  call void %sink(float* %slot, float %v8)

  %v9 = call float %unary(float %v8)
  %v10 = call float %indexed(float %v9, i32 2)
  %v11 = call float %ternary(float %v8, float %v9, float %v10)
  %v12 = call float %wide(i64 2, float %v11)
  call void %sink(float* %slot, float %v12)

  %v13 = call float %unary(float %v12)
  %v14 = call float %indexed(float %v13, i32 3)
  %v15 = call float %ternary(float %v12, float %v13, float %v14)
  %v16 = call float %wide(i64 3, float %v15)
  call void %sink(float* %slot, float %v16)

  %v17 = call float %unary(float %v16)
  %v18 = call float %indexed(float %v17, i32 4)
  %v19 = call float %ternary(float %v16, float %v17, float %v18)
  %v20 = call float %wide(i64 4, float %v19)
  call void %sink(float* %slot, float %v20)

  %v21 = call float %unary(float %v20)
  %v22 = call float %indexed(float %v21, i32 5)
  %v23 = call float %ternary(float %v20, float %v21, float %v22)
  %v24 = call float %wide(i64 5, float %v23)
  call void %sink(float* %slot, float %v24)

  %v25 = call float %unary(float %v24)
  %v26 = call float %indexed(float %v25, i32 6)
  %v27 = call float %ternary(float %v24, float %v25, float %v26)
  %v28 = call float %wide(i64 6, float %v27)
  call void %sink(float* %slot, float %v28)

  %v29 = call float %unary(float %v28)
  %v30 = call float %indexed(float %v29, i32 7)
  %v31 = call float %ternary(float %v28, float %v29, float %v30)
  %v32 = call float %wide(i64 7, float %v31)
  call void %sink(float* %slot, float %v32)
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

!nvvm.annotations = !{!0}
!0 = !{void (float (float)*, float (float, i32)*, float (float, float, float)*,
             float (i64, float)*, void (float*, float)*, float*, float)* @indirect_calls,
       !"kernel", i32 1}
