; Runs a script of native calls; script.py writes the scripts. interpreter.hex is this file as x86-64
; code. After a change here, make it anew with:  python -m tests.support.assemble
;
; All values are 64-bit words in an array of slots. An operand n is the word in slot n, and a
; negative one is the address of slot -n. Every function gets ten words, which is harmless to one
; that takes fewer. The code refers to nothing outside itself, and so needs no linking.

target triple = "x86_64-unknown-linux-gnu"

%function = type i64 (i64, i64, i64, i64, i64, i64, i64, i64, i64, i64)
%step = type {
  %function*,  ; 0: null stands for an atomic add of operand 1 to the word at operand 0
  [10 x i64],  ; 1: the operands
  i64,         ; 2: the slot for the result
  i64,         ; 3: a slot to test after the call
  i64,         ; 4: the bits of it to test
  [2 x i64]    ; 5: the next step if they are all clear, and if not; a negative one ends the script
}

; The frame pointer lets a debugger's backtrace pass through.
define void @run(%step* %script, i64* %slots) nounwind optsize "frame-pointer"="all" {
start:
  %words = alloca [10 x i64]
  br label %fetch

fetch:
  %number = phi i64 [ 0, %start ], [ %next, %finish ]
  %step = getelementptr %step, %step* %script, i64 %number
  br label %operand

operand:
  %n = phi i64 [ 0, %fetch ], [ %n.next, %operand ]
  %operand.at = getelementptr %step, %step* %step, i64 0, i32 1, i64 %n
  %signed = load i64, i64* %operand.at
  %wants.address = icmp slt i64 %signed, 0
  %negated = sub i64 0, %signed
  %index = select i1 %wants.address, i64 %negated, i64 %signed
  %slot = getelementptr i64, i64* %slots, i64 %index
  %address = ptrtoint i64* %slot to i64
  %content = load i64, i64* %slot
  %word = select i1 %wants.address, i64 %address, i64 %content
  %word.at = getelementptr [10 x i64], [10 x i64]* %words, i64 0, i64 %n
  store i64 %word, i64* %word.at
  %n.next = add i64 %n, 1
  %has.all = icmp eq i64 %n.next, 10
  br i1 %has.all, label %choose, label %operand

choose:
  %all = load [10 x i64], [10 x i64]* %words
  %a = extractvalue [10 x i64] %all, 0
  %b = extractvalue [10 x i64] %all, 1
  %function.at = getelementptr %step, %step* %step, i64 0, i32 0
  %function = load %function*, %function** %function.at
  %is.add = icmp eq %function* %function, null
  br i1 %is.add, label %add, label %call

add:
  %counter = inttoptr i64 %a to i64*
  %before = atomicrmw add i64* %counter, i64 %b seq_cst
  br label %finish

call:
  %c = extractvalue [10 x i64] %all, 2
  %d = extractvalue [10 x i64] %all, 3
  %e = extractvalue [10 x i64] %all, 4
  %f = extractvalue [10 x i64] %all, 5
  %g = extractvalue [10 x i64] %all, 6
  %h = extractvalue [10 x i64] %all, 7
  %i = extractvalue [10 x i64] %all, 8
  %j = extractvalue [10 x i64] %all, 9
  %returned = call i64 %function(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e,
                                 i64 %f, i64 %g, i64 %h, i64 %i, i64 %j)
  br label %finish

finish:
  %result = phi i64 [ %before, %add ], [ %returned, %call ]
  %target.at = getelementptr %step, %step* %step, i64 0, i32 2
  %target = load i64, i64* %target.at
  %result.at = getelementptr i64, i64* %slots, i64 %target
  store i64 %result, i64* %result.at

  %tested.at = getelementptr %step, %step* %step, i64 0, i32 3
  %tested = load i64, i64* %tested.at
  %value.at = getelementptr i64, i64* %slots, i64 %tested
  %value = load i64, i64* %value.at
  %mask.at = getelementptr %step, %step* %step, i64 0, i32 4
  %mask = load i64, i64* %mask.at
  %bits = and i64 %value, %mask
  %is.set = icmp ne i64 %bits, 0
  %way = zext i1 %is.set to i64
  %next.at = getelementptr %step, %step* %step, i64 0, i32 5, i64 %way
  %next = load i64, i64* %next.at
  %is.over = icmp slt i64 %next, 0
  br i1 %is.over, label %end, label %fetch

end:
  ret void
}
