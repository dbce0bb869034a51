from apps.library.models import Author, Book, Copy
from django.contrib import admin


class CopyInline(admin.StackedInline):
    model = Copy
    extra = 0


@admin.register(Author)
class AuthorAdmin(admin.ModelAdmin):
    search_fields = ordering = ("name",)


@admin.register(Book)
class BookAdmin(admin.ModelAdmin):
    list_display = ("title", "author", "shelf")
    list_filter = ("shelf",)
    search_fields = ("title",)
    autocomplete_fields = ("author",)
    inlines = (CopyInline,)
    fieldsets = (
        (None, {"fields": ("title", "author", "shelf", "summary")}),
        ("Internal", {"fields": ("remarks",), "classes": ("collapse",)}),
    )
