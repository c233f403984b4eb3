import Std.Data.HashMap

namespace Bestfirst

/-- A cache in two generations: it holds the entries used last, between `limit` and twice that. -/
structure LruCache (α : Type) where
  limit : Nat
  young : IO.Ref (Std.HashMap UInt64 α)
  old : IO.Ref (Std.HashMap UInt64 α)

def LruCache.new (limit : Nat) : IO (LruCache α) :=
  return { limit, young := ← IO.mkRef {}, old := ← IO.mkRef {} }

def LruCache.insert (cache : LruCache α) (key : UInt64) (value : α) : IO Unit := do
  if (← cache.young.get).size ≥ cache.limit then
    cache.old.set (← cache.young.swap {})
  cache.young.modify (·.insert key value)

def LruCache.find? (cache : LruCache α) (key : UInt64) : IO (Option α) := do
  if let some value := (← cache.young.get)[key]? then
    return value
  let some value := (← cache.old.get)[key]? | return none
  cache.insert key value
  return value

def LruCache.values (cache : LruCache α) : IO (Array α) :=
  return (← cache.young.get).valuesArray ++ (← cache.old.get).valuesArray

def LruCache.retain (cache : LruCache α) (wanted : α → Bool) : IO Unit :=
  [cache.young, cache.old].forM (·.modify (·.filter fun _ value => wanted value))

end Bestfirst
