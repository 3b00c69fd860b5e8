; A dense switch in a loop: a tree of branches on older LLVM, and a .branchtargets table on newer.
; Its cases call an external function and a function pointer.
target triple = "nvptx64-nvidia-cuda"

declare float @external_filter(float, i32)

define void @dispatch(i32* %opcodes, i32 %count, float (float)* %callback, float* %data) {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %slot = getelementptr float, float* %data, i32 %tid
  %start = load float, float* %slot
  br label %fetch

fetch:
  %pc = phi i32 [ 0, %entry ], [ %pc.next, %retire ]
  %x = phi float [ %start, %entry ], [ %y, %retire ]
  %opcode.slot = getelementptr i32, i32* %opcodes, i32 %pc
  %opcode = load i32, i32* %opcode.slot
  switch i32 %opcode, label %retire [
    i32 0, label %increment
    i32 1, label %square
    i32 2, label %invert
    i32 3, label %filter
    i32 4, label %call_back
  ]

increment:
  %incremented = fadd float %x, 1.0
  br label %retire

square:
  %squared = fmul float %x, %x
  br label %retire

invert:
  %inverted = fdiv float 1.0, %x
  br label %retire

filter:
  %filtered = call float @external_filter(float %x, i32 %pc)
  br label %retire

call_back:
  %answer = call float %callback(float %x)
  br label %retire

retire:
  %y = phi float [ %x, %fetch ], [ %incremented, %increment ], [ %squared, %square ],
                 [ %inverted, %invert ], [ %filtered, %filter ], [ %answer, %call_back ]
  %pc.next = add i32 %pc, 1
  %more = icmp slt i32 %pc.next, %count
  br i1 %more, label %fetch, label %done

done:
  store float %y, float* %slot
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

!nvvm.annotations = !{!0}
!0 = !{void (i32*, i32, float (float)*, float*)* @dispatch, !"kernel", i32 1}
