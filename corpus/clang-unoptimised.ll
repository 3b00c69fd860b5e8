; ModuleID = 'unoptimised.cu'
source_filename = "unoptimised.cu"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@weights = dso_local addrspace(4) externally_initialized global [3 x float] [float 2.500000e-01, float 5.000000e-01, float 2.500000e-01], align 4

; Function Attrs: convergent noinline nounwind optnone
define dso_local i32 @_Z5clampii(i32 %value, i32 %limit) #0 {
entry:
  %retval = alloca i32, align 4
  %value.addr = alloca i32, align 4
  %limit.addr = alloca i32, align 4
  store i32 %value, i32* %value.addr, align 4
  store i32 %limit, i32* %limit.addr, align 4
  %0 = load i32, i32* %value.addr, align 4
  %cmp = icmp slt i32 %0, 0
  br i1 %cmp, label %if.then, label %if.end

if.then:                                          ; preds = %entry
  store i32 0, i32* %retval, align 4
  br label %return

if.end:                                           ; preds = %entry
  %1 = load i32, i32* %value.addr, align 4
  %2 = load i32, i32* %limit.addr, align 4
  %cmp1 = icmp slt i32 %1, %2
  br i1 %cmp1, label %cond.true, label %cond.false

cond.true:                                        ; preds = %if.end
  %3 = load i32, i32* %value.addr, align 4
  br label %cond.end

cond.false:                                       ; preds = %if.end
  %4 = load i32, i32* %limit.addr, align 4
  %sub = sub nsw i32 %4, 1
  br label %cond.end

cond.end:                                         ; preds = %cond.false, %cond.true
  %cond = phi i32 [ %3, %cond.true ], [ %sub, %cond.false ]
  store i32 %cond, i32* %retval, align 4
  br label %return

return:                                           ; preds = %cond.end, %if.then
  %5 = load i32, i32* %retval, align 4
  ret i32 %5
}

; Function Attrs: convergent noinline nounwind optnone
define dso_local void @blur(float* %in, float* %out, i32 %n, float (float)* %tone) #0 {
entry:
  %in.addr = alloca float*, align 8
  %out.addr = alloca float*, align 8
  %n.addr = alloca i32, align 4
  %tone.addr = alloca float (float)*, align 8
  %i = alloca i32, align 4
  %sum = alloca float, align 4
  %k = alloca i32, align 4
  store float* %in, float** %in.addr, align 8
  store float* %out, float** %out.addr, align 8
  store i32 %n, i32* %n.addr, align 4
  store float (float)* %tone, float (float)** %tone.addr, align 8
  %0 = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x(), !range !4
  %1 = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x(), !range !5
  %mul = mul nsw i32 %0, %1
  %2 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !range !6
  %add = add nsw i32 %mul, %2
  store i32 %add, i32* %i, align 4
  %3 = load i32, i32* %i, align 4
  %4 = load i32, i32* %n.addr, align 4
  %cmp = icmp sge i32 %3, %4
  br i1 %cmp, label %if.then, label %if.end

if.then:                                          ; preds = %entry
  br label %return

if.end:                                           ; preds = %entry
  store float 0.000000e+00, float* %sum, align 4
  store i32 0, i32* %k, align 4
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %if.end
  %5 = load i32, i32* %k, align 4
  %cmp1 = icmp slt i32 %5, 3
  br i1 %cmp1, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  %6 = load i32, i32* %k, align 4
  %idxprom = sext i32 %6 to i64
  %arrayidx = getelementptr inbounds [3 x float], [3 x float]* addrspacecast ([3 x float] addrspace(4)* @weights to [3 x float]*), i64 0, i64 %idxprom
  %7 = load float, float* %arrayidx, align 4
  %8 = load float*, float** %in.addr, align 8
  %9 = load i32, i32* %i, align 4
  %10 = load i32, i32* %k, align 4
  %add2 = add nsw i32 %9, %10
  %sub = sub nsw i32 %add2, 1
  %11 = load i32, i32* %n.addr, align 4
  %call = call i32 @_Z5clampii(i32 %sub, i32 %11) #2
  %idxprom3 = sext i32 %call to i64
  %arrayidx4 = getelementptr inbounds float, float* %8, i64 %idxprom3
  %12 = load float, float* %arrayidx4, align 4
  %mul5 = fmul contract float %7, %12
  %13 = load float, float* %sum, align 4
  %add6 = fadd contract float %13, %mul5
  store float %add6, float* %sum, align 4
  br label %for.inc

for.inc:                                          ; preds = %for.body
  %14 = load i32, i32* %k, align 4
  %inc = add nsw i32 %14, 1
  store i32 %inc, i32* %k, align 4
  br label %for.cond

for.end:                                          ; preds = %for.cond
  %15 = load float (float)*, float (float)** %tone.addr, align 8
  %16 = load float, float* %sum, align 4
  %call7 = call float %15(float %16) #2
  %17 = load float*, float** %out.addr, align 8
  %18 = load i32, i32* %i, align 4
  %idxprom8 = sext i32 %18 to i64
  %arrayidx9 = getelementptr inbounds float, float* %17, i64 %idxprom8
  store float %call7, float* %arrayidx9, align 4
  br label %return

return:                                           ; preds = %for.end, %if.then
  ret void
}

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x() #1

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x() #1

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x() #1

attributes #0 = { convergent noinline nounwind optnone "correctly-rounded-divide-sqrt-fp-math"="false" "disable-tail-calls"="false" "less-precise-fpmad"="false" "min-legal-vector-width"="0" "no-frame-pointer-elim"="true" "no-frame-pointer-elim-non-leaf" "no-infs-fp-math"="false" "no-jump-tables"="false" "no-nans-fp-math"="false" "no-signed-zeros-fp-math"="false" "no-trapping-math"="false" "stack-protector-buffer-size"="8" "target-cpu"="sm_70" "target-features"="+ptx32,+sm_70" "unsafe-fp-math"="false" "use-soft-float"="false" }
attributes #1 = { nounwind readnone }
attributes #2 = { convergent nounwind }

!nvvm.annotations = !{!0}
!llvm.module.flags = !{!1, !2}
!llvm.ident = !{!3}

!0 = !{void (float*, float*, i32, float (float)*)* @blur, !"kernel", i32 1}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 4, !"nvvm-reflect-ftz", i32 0}
!3 = !{!"clang version 8.0.0 (tags/RELEASE_800/final)"}
!4 = !{i32 0, i32 2147483647}
!5 = !{i32 1, i32 1025}
!6 = !{i32 0, i32 1024}
