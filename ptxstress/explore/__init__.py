"""The search for races: record, predict, force, and leave the judging to ``judgement``.

The criterion is that every read is made to see every other value that another compile could have
left there, and that the outputs are checked.

1. ``survey`` records every module's compile on its own: in cold and warm processes, on new and used
   threads, and over a long history. ``overlooked`` and ``counts`` call for further histories.
2. ``pairing`` chooses from those recordings which two compiles to run in which process.
   ``late`` and ``histories`` add the pairs for which some modules must be held back, and ``heirs``
   those of a compile that builds an object with one that uses it.
3. ``conflicts`` finds, in the accesses of one run, each place at which a preemption would change
   what some read sees. ``frontier`` keeps those whose kind of conflict has not been tried yet.
4. ``loop`` has ``forcing`` run them. What a forced run records goes back to step 3.
   ``combining`` and ``guards`` say where a second preemption is added. ``detours`` adds schedules
   for code that the survey has never seen, and ``surprises`` for values that it has never seen.
   ``reorderings`` adds those in which a read overtakes a store, and ``expiries`` those in which
   time has passed. For a program, ``first_thread`` adds those that hold up its main thread. If
   nothing fails, ``spare``, ``blind`` and ``crowds`` cross-check the result.
5. ``blame`` takes a schedule that broke an output, and gathers its repeats, controls and cures.
   ``crowd_blame`` first cuts a crowd down.

``search`` puts these stages in order. Steps 2 and 3 are pure functions of the accesses, and know
nothing of the sensor that saw them.
"""
